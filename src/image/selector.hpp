#pragma once

// Chooses among the images of a layout or archive by name.
// A selector is the text that the user wrote after the path, such as "v2" in oci:DIR:v2.

#include <string>
#include <vector>

namespace slipway::image {

// The names under which a layout lists one image. Each name is a bare tag or a full image name.
using ImageNames = std::vector<std::string>;

// For example, the name "docker.io/library/debian:12" matches the selectors "debian:12" and "12".
bool name_matches_selector(const std::string& name, const std::string& selector);

// Returns the positions in `images` of all images that match `selector`. If none matches, throws an input
// error that lists the available names.
//
// An empty selector matches every image if all images have identical names, as the images for the several
// platforms of one tag do. Otherwise an empty selector means "latest".
std::vector<size_t> select_images(const std::vector<ImageNames>& images, const std::string& selector);

}  // namespace slipway::image
