#pragma once

// Images in directories and archives, read where they lie.
//
// `selector` is a tag, a full name, or a digest ("sha256:..."). An empty one means the only image, else the
// one tagged "latest". The result's manifest descriptor keeps the annotations that name it.

#include <string>
#include <string_view>

#include "base/fd.hpp"
#include "image/image.hpp"

namespace slipway::image {

// PATH, PATH:TAG or PATH@DIGEST. A path may hold colons itself: the longest one that exists is taken.
struct Location {
  fs::path path;
  std::string selector;

  static Location parse(std::string_view text);
};

// Whether a directory is an OCI layout or an unpacked `docker save`.
bool is_layout(const fs::path& directory);
Image open_layout(const fs::path& directory, const std::string& selector, const Platform& platform);

// The same for an uncompressed tar archive of such a directory, in a regular file.
bool is_image_archive(const Fd& file);
Image open_archive(Fd file, const std::string& selector, const Platform& platform);

}  // namespace slipway::image
