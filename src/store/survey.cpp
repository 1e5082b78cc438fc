// Walks a directory tree level by level, and hashes each entry's path and metadata to a "mark". Threads share
// the directories of a level.

#include "store/survey.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/parallel.hpp"

namespace slipway::store {
namespace {

// Starting a thread costs about as much as examining a few directories, so a small level gets few threads.
constexpr size_t kDirectoriesPerThread = 16;

struct SurveyedDirectory {
  std::string relative;  // empty for the root, and otherwise with a leading slash
  Survey entries;
  std::vector<std::string> subdirectories;  // in the form of `relative`
};

void throw_unless_out_of_reach(const std::string& path) {
  const int cause = errno;
  const bool is_gone = cause == ENOENT || cause == ENOTDIR || cause == ELOOP;
  if (is_gone || cause == EACCES || cause == ENAMETOOLONG) return;
  throw os_error("examine " + path, cause);
}

// Hard links divide a file's size among them.
uint64_t share_of_disk_usage(const struct stat& status) {
  const uint64_t bytes = static_cast<uint64_t>(status.st_blocks) * S_BLKSIZE;
  if (S_ISDIR(status.st_mode)) return bytes;
  return bytes / std::max<uint64_t>(1, status.st_nlink);
}

void survey_directory(const fs::path& root, const DescribeEntry& describe, SurveyedDirectory& directory) {
  const std::string path = root.string() + directory.relative;
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (descriptor < 0) {
    throw_unless_out_of_reach(path);
    return;
  }

  const Fd opened(descriptor, path);
  for (const std::string& name : list_directory(opened)) {
    struct stat status {};
    if (::fstatat(descriptor, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
      throw_unless_out_of_reach(path);
      continue;
    }
    const std::optional<std::string> facts = describe(
        {.directory = path, .name = name, .status = status, .is_top_level = directory.relative.empty()});
    if (!facts) continue;

    std::string relative = directory.relative + "/" + name;
    directory.entries.marks.push_back(Digest::of(relative + '\0' + *facts).prefix());
    directory.entries.disk_usage += share_of_disk_usage(status);
    if (S_ISDIR(status.st_mode)) directory.subdirectories.push_back(std::move(relative));
  }
}

}  // namespace

Survey survey(const fs::path& root, const DescribeEntry& describe) {
  Survey whole;
  std::vector<SurveyedDirectory> level(1);
  while (!level.empty()) {
    const size_t threads = std::min<size_t>(usable_cores(), 1 + level.size() / kDirectoriesPerThread);
    const auto survey_nth = [&](size_t i) { survey_directory(root, describe, level[i]); };
    parallel_for(level.size(), survey_nth, static_cast<unsigned>(threads));

    std::vector<SurveyedDirectory> next_level;
    for (SurveyedDirectory& directory : level) {
      const Survey& entries = directory.entries;
      whole.marks.insert(whole.marks.end(), entries.marks.begin(), entries.marks.end());
      whole.disk_usage += entries.disk_usage;
      for (std::string& relative : directory.subdirectories) {
        next_level.push_back({.relative = std::move(relative)});
      }
    }
    level = std::move(next_level);
  }
  return whole;
}

std::string_view bytes_of_marks(const std::vector<uint64_t>& marks) {
  return {reinterpret_cast<const char*>(marks.data()), marks.size() * sizeof(uint64_t)};
}

}  // namespace slipway::store
