#pragma once

// Arguments that are shared by the commands that take an image, such as `pull`, `export` and `run`.

#include <optional>
#include <string>

#include "cli/arguments.hpp"
#include "image/config.hpp"
#include "importer/image_finder.hpp"

namespace slipway::cli {

// The help for a positional argument that names an existing image.
constexpr const char* kImageHelp =
    "An image name, oci:DIR[:TAG], oci-archive:FILE, docker-archive:FILE or dir:DIR";

// The --platform option, which selects one image from a multi-platform index.
class PlatformFlag {
 public:
  void declare(Arguments& arguments) {
    arguments.option("--platform", "OS/ARCH", text_,
                     "The platform to select from a multi-platform image; by default the host's");
  }

  bool is_set() const { return !text_.empty(); }

  // The host's platform if the option is not set. A malformed platform is an input error.
  image::Platform value() const {
    if (!is_set()) return image::Platform::host();
    return image::Platform::parse(text_);
  }

  // The index that Slipway has made under `name`, unless the option takes one image out of the index.
  std::optional<image::Index> whole_index(importer::ImageFinder& finder, const std::string& name) const {
    if (is_set()) return std::nullopt;
    return finder.find_own_index(name);
  }

 private:
  std::string text_;
};

}  // namespace slipway::cli
