#pragma once

// Linux's limits on the lengths of names and paths. A tree in memory and a tar archive have no such limits,
// but no runtime can unpack an image that exceeds them.

#include <cstddef>
#include <string_view>

#include "image/tree.hpp"

namespace slipway::image {

// NAME_MAX and PATH_MAX, in bytes.
constexpr size_t kMaxNameBytes = 255;
constexpr size_t kMaxPathBytes = 4096;

// Throws an input error if the absolute `path`, or a name in the path, is too long.
void check_path_length(std::string_view path);
// Also checks the target, if the file is a symlink.
void check_path_length(std::string_view path, const FileInfo& file);
// Checks every path that a tree or a diff creates. A deletion is always allowed.
void check_path_lengths(const Node& root);

}  // namespace slipway::image
