// Refuses the names, paths and symlink targets that are too long for Linux.

#include "image/path_limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::image {
namespace {

Error too_long_error(const std::string& subject, size_t size, size_t limit) {
  return Error(Fault::Input,
               fmt::format("{} has {} bytes, but Linux allows at most {}", subject, size, limit))
      .remedy("use a shorter one, because no runtime could unpack the image");
}

// `path` is the directory's path, and is restored on return.
void check_paths_below(const Node& directory, std::string& path) {
  const size_t directory_length = path.size();
  for (const auto& [name, child] : directory.children) {
    if (child->info.type == FileType::Deleted) continue;
    path += '/';
    path += name;
    check_path_length(path, child->info);
    check_paths_below(*child, path);
    path.resize(directory_length);
  }
}

}  // namespace

void check_path_length(std::string_view path) {
  std::string_view unread = path;
  while (unread.size() > kMaxNameBytes) {
    const std::string_view name = unread.substr(0, unread.find('/'));
    if (name.size() > kMaxNameBytes)
      throw too_long_error("the name " + quote(name), name.size(), kMaxNameBytes);
    unread.remove_prefix(std::min(unread.size(), name.size() + 1));
  }
  if (path.size() > kMaxPathBytes)
    throw too_long_error("the path " + quote(path), path.size(), kMaxPathBytes);
}

void check_path_length(std::string_view path, const FileInfo& file) {
  check_path_length(path);
  // The kernel counts the NUL at the end of a target.
  constexpr size_t kMaxTargetBytes = kMaxPathBytes - 1;
  if (file.type == FileType::Symlink && file.target->size() > kMaxTargetBytes) {
    throw too_long_error("the target of the symlink " + quote(path), file.target->size(), kMaxTargetBytes);
  }
}

void check_path_lengths(const Node& root) {
  std::string path;
  check_paths_below(root, path);
}

}  // namespace slipway::image
