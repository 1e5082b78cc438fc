// Lists, reads, writes and removes the files that hold the results of compiles.

#include "store/compile_directory.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <functional>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/shared_files.hpp"
#include "base/units.hpp"
#include "store/gc/file_times.hpp"
#include "store/gc/tuning.hpp"

namespace slipway::store {
namespace {

// gc may remove an empty directory just before a writer puts a file there, but hardly several times in a row.
constexpr int kCompileWriteAttempts = 3;

// The subdirectories of `path`, without symlinks.
std::vector<std::string> list_real_directories(const fs::path& path) {
  const Fd directory = open_unless_absent(path, O_DIRECTORY);
  if (!directory) return {};
  std::vector<std::string> names = list_directory(directory);
  std::erase_if(names, [&](const std::string& name) {
    struct stat status {};
    return ::fstatat(directory.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
           !S_ISDIR(status.st_mode);
  });
  return names;
}

std::string read_range(const Fd& file, uint64_t offset, uint64_t size) {
  std::string bytes(size, '\0');
  bytes.resize(file.read_at(bytes, offset));
  return bytes;
}

// Opens a result's file, and returns what `read` makes of the file and its header.
template <class Value, class Read>
std::optional<Value> read_compile_file(const fs::path& path, const CompileId& id, const Read& read) {
  const Fd file = open_unless_absent(path, 0);
  if (!file) return std::nullopt;
  try {
    const CompileHeader header = CompileHeader::decode(read_range(file, 0, CompileHeader::kLargestSize), id);
    if (static_cast<uint64_t>(file.status().st_size) != header.head_size + header.body_size) {
      throw Error(Fault::Host, "a compile result has the wrong size").kind(ErrorKind::DamagedData);
    }
    return read(file, header);
  } catch (const Error&) {
    // On NFS, an open file becomes unreadable when another host removes or replaces the file.
    struct stat status {};
    if (::fstat(file.get(), &status) != 0 || !is_file(path)) return std::nullopt;
    throw;
  }
}

}  // namespace

std::vector<CompileFile> CompileDirectory::list(const Digest& key) const {
  const Fd directory = open_current_directory(directory_of(key));
  if (!directory) return {};

  std::vector<CompileFile> files;
  for (const std::string& name : list_directory(directory)) {
    const std::optional<Digest> record = Digest::try_parse("sha256:" + name);
    struct stat status {};
    if (!record || ::fstatat(directory.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    if (!S_ISREG(status.st_mode)) continue;
    files.push_back({.id = {.key = key, .record = *record},
                     .size = std::max<uint64_t>(status.st_size, status.st_blocks * S_BLKSIZE),
                     .last_use = to_nanoseconds(status.st_mtim)});
  }
  std::ranges::stable_sort(files, std::greater(), &CompileFile::last_use);
  return files;
}

std::vector<Digest> CompileDirectory::list_keys() const {
  std::vector<Digest> keys;
  for (const std::string& prefix : list_real_directories(root_)) {
    for (const std::string& rest : list_real_directories(root_ / prefix)) {
      const std::optional<Digest> key = Digest::try_parse("sha256:" + prefix + rest);
      if (key && prefix.size() == 2) keys.push_back(*key);
    }
  }
  return keys;
}

std::vector<CompileFile> CompileDirectory::list_all() const {
  std::vector<CompileFile> files;
  for (const Digest& key : list_keys()) {
    throw_if_interrupted();
    for (const CompileFile& file : list(key)) files.push_back(file);
  }
  return files;
}

std::optional<CompileHeader> CompileDirectory::read_header(const CompileId& id) const {
  const auto get_header = [](const Fd& /*file*/, const CompileHeader& header) { return header; };
  return read_compile_file<CompileHeader>(path_of(id), id, get_header);
}

std::optional<std::string> CompileDirectory::read_record(const CompileId& id) const {
  return read_compile_file<std::string>(path_of(id), id, [](const Fd& file, const CompileHeader& header) {
    return header.decode_record(read_range(file, 0, header.head_size));
  });
}

std::optional<std::vector<std::string>> CompileDirectory::read_files(const CompileId& id) const {
  const auto decode = [](const Fd& file, const CompileHeader& header) {
    const std::string body = read_range(file, header.head_size, header.body_size);
    header.verify_body(body);
    return CompileHeader::decode_files(body);
  };
  return read_compile_file<std::vector<std::string>>(path_of(id), id, decode);
}

std::optional<EncodedCompile> CompileDirectory::read(const CompileId& id) const {
  return read_compile_file<EncodedCompile>(path_of(id), id, [&](const Fd& file, const CompileHeader& header) {
    EncodedCompile result{.id = id,
                          .head = read_range(file, 0, header.head_size),
                          .body = read_range(file, header.head_size, header.body_size)};
    result.verify();
    return result;
  });
}

void CompileDirectory::write(const EncodedCompile& result) const {
  const fs::path directory = directory_of(result.id.key);
  for (int attempt = 1;; ++attempt) {
    std::error_code failure;
    fs::create_directories(directory, failure);
    try {
      if (failure) throw os_error("create " + directory.string(), failure.value());
      AtomicFile file(directory, Durability::Deferred);
      file.write(result.head);
      file.write(result.body);
      file.send_to_server();
      file.commit(path_of(result.id));
      break;
    } catch (const Error&) {
      if (attempt == kCompileWriteAttempts) throw;
    }
  }
  note_use(result.id);
}

// Sets an exact time, because the kernel's own timestamps are too coarse to order two uses.
// Only a file's owner may do that, so other users fall back to the kernel's timestamp.
void CompileDirectory::note_use(const CompileId& id) const {
  const fs::path path = path_of(id);
  const int64_t time = now();
  const timespec exact{.tv_sec = time / kNanosecondsPerSecond, .tv_nsec = time % kNanosecondsPerSecond};
  const timespec times[] = {exact, exact};
  if (::utimensat(AT_FDCWD, path.c_str(), times, AT_SYMLINK_NOFOLLOW) == 0) return;
  ::utimensat(AT_FDCWD, path.c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
}

void CompileDirectory::remove(const CompileId& id) const {
  const fs::path path = path_of(id);
  if (::unlink(path.c_str()) != 0 && !means_absent(errno)) throw os_error("remove " + path.string());
}

void CompileDirectory::remove_surplus(const Digest& key) const {
  const std::vector<CompileFile> files = list(key);
  for (size_t i = kResultsPerKey; i < files.size(); ++i) remove(files[i].id);
}

void CompileDirectory::remove_leftovers() const {
  for (const Digest& key : list_keys()) {
    const fs::path directory = directory_of(key);
    const std::vector<std::string> names = list_directory_if_exists(directory);
    size_t removed_count = 0;
    for (const std::string& name : names) {
      if (!name.starts_with(".slipway-")) continue;
      const bool is_old = now() - mtime_or_zero(directory / name) > kStrayFileGracePeriod;
      if (is_old && ::unlink((directory / name).c_str()) == 0) ++removed_count;
    }
    if (removed_count == names.size()) ::rmdir(directory.c_str());
  }
}

}  // namespace slipway::store
