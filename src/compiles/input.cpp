// Answers the questions that a compile has asked of its files, its variables and its host.

#include "compiles/input.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <climits>
#include <fstream>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/owners.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "compiles/library_cache.hpp"
#include "compiles/variables.hpp"

namespace slipway::compiles {
namespace {

// Whether a file may be written is left out, because it depends on the umask of whoever checked the file out.
constexpr mode_t kReadAndExecuteBits = 0555;

// A rootless container keeps a file's owner in an extended attribute. Returns its bytes, or an empty string.
std::string emulated_owner_of(const FoundFile& file) {
  std::array<char, NAME_MAX> bytes{};
  const ssize_t size = ::getxattr(file.handle.path().c_str(), kOwnerXattr, bytes.data(), bytes.size());
  return {bytes.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

std::string presence_of(const std::optional<FoundFile>& file) {
  if (!file) return "";
  const struct stat& status = file->status;
  std::string presence = fmt::format("{:o}", status.st_mode & (S_IFMT | kReadAndExecuteBits));
  const bool is_private = (status.st_mode & S_IROTH) == 0;
  if (is_private) presence += fmt::format(" {}:{}{}", status.st_uid, status.st_gid, emulated_owner_of(*file));
  return presence;
}

// The lines of /proc/cpuinfo that -march=native and -mtune=native depend on, for the first processor.
std::string read_processor_description() {
  std::ifstream cpuinfo("/proc/cpuinfo");
  std::string description;
  for (std::string line; std::getline(cpuinfo, line) && !line.empty();) {
    for (const char* field : {"vendor_id", "cpu family", "model", "stepping", "cache", "flags"}) {
      if (line.starts_with(field)) description += line + '\n';
    }
  }
  return description;
}

}  // namespace

Answer Surroundings::digest_of_text(std::string_view text) const {
  return {.value = std::string(Digest::of(names_.hide(text)).bytes()),
          .has_secret = summaries_.has_secret(text)};
}

Answer Surroundings::content_at(const std::string& path) const {
  const std::optional<FoundFile> file = files_.find(path);
  if (!file || !file->is_regular()) return {.value = presence_and_real_path_of(file)};

  FileSummary summary = summaries_.of(*file);
  if (summary.may_have_random_name && !names_.list().empty())
    summary.content = Digest::of(names_.hide(file->read()));
  return {.value = presence_and_real_path_of(file) + std::string(summary.content.bytes()),
          .content = summary.content,
          .change_time = to_nanoseconds(file->status.st_ctim),
          .has_secret = summary.has_secret,
          .mentions = summary.mentions};
}

// GCC names a system header by its real path, and drops an include directory that is the same as another.
std::string Surroundings::presence_and_real_path_of(const std::optional<FoundFile>& file) const {
  if (!file || !file->is_behind_symlink) return presence_of(file);
  return presence_of(file) + names_.hide(file->real_path());
}

// For clang, two headers are one if they have the same inode. For GCC, equal contents and times are enough.
std::string Surroundings::likeness_of(const std::string& paths) const {
  const auto [first_path, second_path] = cut(paths, '\n');
  const std::optional<FoundFile> first = files_.find(first_path);
  const std::optional<FoundFile> second = files_.find(second_path.value_or(""));
  if (!first || !second) return "";
  if (first->status.st_dev == second->status.st_dev && first->status.st_ino == second->status.st_ino)
    return "inode";
  return first->status.st_mtime == second->status.st_mtime ? "time" : "content";
}

std::string Surroundings::link_at(const std::string& path) const {
  const std::optional<FoundFile> file = files_.find(path, FinalLink::Keep);
  if (file && S_ISLNK(file->status.st_mode)) return "->" + names_.hide(file->link_target());
  return presence_of(file);
}

std::string Surroundings::listing_of(const std::string& path) const {
  const std::optional<FoundFile> directory = files_.find(path);
  if (!directory || !S_ISDIR(directory->status.st_mode)) return "";
  return join(list_directory(Fd::open(directory->handle.path(), O_RDONLY | O_DIRECTORY)), "/");
}

std::string Surroundings::search_for_program(const std::string& name) const {
  for (const std::string& directory : split(get_variable(command_.env, "PATH").value_or(""), ':')) {
    const std::string path = command_.absolute(directory.empty() ? name : directory + "/" + name);
    const std::optional<FoundFile> file = files_.find(path);
    if (file && file->is_regular() && (file->status.st_mode & S_IXUSR) != 0) return names_.hide(path);
  }
  return "";
}

Answer Surroundings::answer(const Input& input) {
  switch (input.kind) {
    case Input::Kind::Content: return content_at(input.name);
    case Input::Kind::Presence: return {.value = presence_and_real_path_of(files_.find(input.name))};
    case Input::Kind::Twins: return {.value = likeness_of(input.name)};
    case Input::Kind::Link: return {.value = link_at(input.name)};
    case Input::Kind::Listing: return digest_of_text(listing_of(input.name));
    case Input::Kind::Program: return {.value = search_for_program(input.name)};
    case Input::Kind::Library:
      if (!library_cache_) library_cache_ = files_.read(kLibraryCachePath);
      return {.value = paths_in_library_cache(*library_cache_, input.name)};
    case Input::Kind::Variable: {
      const std::optional<std::string> value = get_variable(command_.env, input.name);
      if (!value) return {};
      return digest_of_text(*value);
    }
    case Input::Kind::AllVariables: return digest_of_text(join(all_lasting_variables(command_), {"\0", 1}));
    case Input::Kind::Processor: {
      static const Digest processor = Digest::of(read_processor_description());
      return {.value = std::string(processor.bytes())};
    }
  }
  return {};
}

std::string describe_change(const Input& input, const std::string& earlier_value, const std::string& value) {
  switch (input.kind) {
    case Input::Kind::Listing: return "the list of files in " + input.name + " changed";
    case Input::Kind::Library: return "the library " + input.name + " moved";
    case Input::Kind::Program: return "PATH leads to another " + input.name;
    case Input::Kind::Variable: return "the variable " + input.name + " changed";
    case Input::Kind::AllVariables: return "a variable changed, and the compile may read any variable";
    case Input::Kind::Processor:
      return "the processor is another, and the compile is for the native processor";
    case Input::Kind::Twins: return replace_all(input.name, "\n", " and ") + " are more or less alike";
    default: break;
  }
  if (earlier_value.empty()) return input.name + " appeared";
  if (value.empty()) return input.name + " is gone";
  return input.name + " changed";
}

}  // namespace slipway::compiles
