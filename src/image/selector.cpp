// Finds the images in an OCI layout or `docker save` archive that match a selector: the tag or image name
// that the user wrote after the path, such as "v2" in oci:DIR:v2.

#include "image/selector.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "image/reference.hpp"

namespace slipway::image {
namespace {

bool all_have_identical_names(const std::vector<ImageNames>& images) {
  return std::ranges::all_of(images, [&](const ImageNames& names) { return names == images.front(); });
}

Error no_matching_image(const std::vector<ImageNames>& images, const std::string& selector) {
  std::set<std::string> quoted_names;
  for (const ImageNames& names : images) {
    for (const std::string& name : names) quoted_names.insert(quote(name));
  }

  std::string cause = "the layout or archive holds several images";
  if (!selector.empty()) cause = "the layout or archive has no image named " + quote(selector);

  if (quoted_names.empty()) {
    return Error(Fault::Input, cause).remedy("the image has no name: give the path alone");
  }
  const std::string choices = join({quoted_names.begin(), quoted_names.end()}, ", ");
  return Error(Fault::Input, cause).remedy("after the path, write a colon and one of " + choices);
}

}  // namespace

bool name_matches_selector(const std::string& name, const std::string& selector) {
  if (name == selector) return true;

  // A name without a colon is a bare tag. Parsing "v2" as a reference would wrongly give it the tag "latest".
  if (name.find(':') == std::string::npos) return false;

  const std::optional<Reference> reference = Reference::try_parse(name);
  if (!reference) return false;
  return reference->tag() == selector || reference == Reference::try_parse(selector);
}

std::vector<size_t> select_images(const std::vector<ImageNames>& images, const std::string& selector) {
  if (images.empty()) throw Error(Fault::Input, "the layout or archive holds no image");

  if (selector.empty() && all_have_identical_names(images)) {
    std::vector<size_t> all_positions(images.size());
    std::iota(all_positions.begin(), all_positions.end(), 0);
    return all_positions;
  }

  const std::string wanted_name = selector.empty() ? "latest" : selector;
  const auto is_wanted = [&](const std::string& name) { return name_matches_selector(name, wanted_name); };
  std::vector<size_t> positions;
  for (size_t i = 0; i < images.size(); ++i) {
    if (std::ranges::any_of(images[i], is_wanted)) positions.push_back(i);
  }

  if (positions.empty()) throw no_matching_image(images, selector);
  return positions;
}

}  // namespace slipway::image
