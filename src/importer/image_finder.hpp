#pragma once

#include <functional>
#include <string>

#include "registry/registries.hpp"
#include "store/store.hpp"

namespace slipway::importer {

enum class Pull {
  Missing,  // the store first
  Always,   // a tag is looked up in its registry
};

// Finds an image by any form of name: in files, in the store, or in its registry. From a registry it takes
// the manifest and config, and names them in the store. Layers come when they are read, so the store and the
// registries must outlive the images.
class ImageFinder {
 public:
  ImageFinder(store::Store& store, registry::Registries& registries)
      : store_(store), registries_(registries) {}

  image::Image find(const std::string& name, const image::Platform& platform, Pull pull = Pull::Missing);

  // The two halves of `find`. The first is unset only for a well-formed name that `from_registry` should get.
  std::optional<image::Image> find_local(const std::string& name, const image::Platform& platform,
                                         Pull pull = Pull::Missing);
  // `before_naming` may throw, and then the name stays as it was.
  image::Image from_registry(const image::Reference& name, const image::Platform& platform,
                             const std::function<void(const image::Image&)>& before_naming = {});

 private:
  std::shared_ptr<image::BlobSource> blobs(std::optional<image::Reference> first) const;
  image::Descriptor fetch_top(const image::Reference& name);
  image::Image load(const image::Reference& name, const image::Descriptor& top,
                    const image::Platform& platform);

  store::Store& store_;
  registry::Registries& registries_;
};

}  // namespace slipway::importer
