#pragma once

// Opens images that are stored as files: OCI layouts and the output of `docker save`.
// Either may be a directory or a tar archive. The files are read in place, and nothing is extracted.
//
// A layout can hold several images, and a `selector` chooses among them by tag, by full image name or by
// digest ("sha256:..."). An empty selector chooses the only image, or else the image tagged "latest".
// In the resulting Image, the manifest's descriptor keeps the annotations that hold the image's name.

#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"
#include "image/image.hpp"

namespace slipway::image {

// The path of a layout or archive, and the selector of an image inside.
struct Location {
  fs::path path;
  std::string selector;

  // Parses PATH, PATH:TAG or PATH@DIGEST.
  // A path may itself contain colons, so the longest prefix that exists on disk is taken as the path.
  static Location parse(std::string_view text);
};

// Whether a directory is an OCI layout, or an extracted `docker save` archive.
bool is_layout(const fs::path& directory);
Image open_layout(const fs::path& directory, const std::string& selector, const Platform& platform);

// These functions work like is_layout() and open_layout(), for a tar archive of such a directory.
// The archive must be an uncompressed regular file, because its members are read by offset.
bool is_image_archive(const Fd& file);
Image open_archive(Fd file, const std::string& selector, const Platform& platform);

// Like open_layout() and open_archive(), but return the images of all platforms, and their attestation
// manifests. See load_manifests() in image/index.hpp.
std::vector<Image> open_all_in_layout(const fs::path& directory, const std::string& selector);
std::vector<Image> open_all_in_archive(Fd file, const std::string& selector);

}  // namespace slipway::image
