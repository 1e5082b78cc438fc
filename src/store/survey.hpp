#pragma once

// Walks a directory tree on all cores, and reduces each entry's metadata to a number, called a "mark". No
// file is read. Comparing the marks of two surveys shows whether another program has changed the tree.

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"

namespace slipway::store {

struct SurveyedEntry {
  const std::string& directory;  // the path of the entry's parent
  const std::string& name;
  const struct stat& status;
  bool is_top_level;

  std::string path() const { return directory + "/" + name; }
};

// Returns the facts that go into an entry's mark, besides the entry's path below the root. With nullopt, the
// entry and everything below the entry are left out. Is called from several threads.
using DescribeEntry = std::function<std::optional<std::string>(const SurveyedEntry&)>;

struct Survey {
  // The order depends only on the entries' paths.
  std::vector<uint64_t> marks;
  uint64_t disk_usage = 0;  // in bytes
};

// Surveys everything below `root`, and follows no symlink. What has vanished, or is closed to this user, is
// left out. Other failures are thrown, because they say nothing about the tree.
Survey survey(const fs::path& root, const DescribeEntry& describe);

// The marks as bytes, in the order given. The result is valid while `marks` is unchanged.
std::string_view bytes_of_marks(const std::vector<uint64_t>& marks);

}  // namespace slipway::store
