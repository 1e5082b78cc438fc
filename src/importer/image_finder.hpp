#pragma once

// Resolves an image name from a FROM instruction or a command line. The image may be in a local file, in the
// store (Slipway's local directory of images) or in a registry.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "image/index.hpp"
#include "registry/registries.hpp"
#include "store/store.hpp"

namespace slipway::importer {

// When an image is pulled from its registry.
enum class PullPolicy {
  Missing,  // pull only if the store lacks the image
  Always,   // ask the registry what a tag points to, even if the store has the tag
};

// Finds an image in an OCI layout or an archive, in the store, or in a registry.
//
// Pulls are lazy. The manifest and the config are saved and tagged in the store at once, but a layer is
// downloaded only when the layer is read. So `store` and `registries` must outlive the returned images.
class ImageFinder {
 public:
  ImageFinder(store::Store& store, registry::Registries& registries)
      : store_(store), registries_(registries) {}

  // Calls find_local(), and then from_registry() if the image must be pulled.
  image::Image find(const std::string& name, const image::Platform& platform,
                    PullPolicy pull = PullPolicy::Missing);

  // Returns nullopt if the image must be pulled, in which case `name` is a valid image::Reference.
  // Throws if the image is missing and `name` cannot be pulled, such as an image ID or a path.
  std::optional<image::Image> find_local(const std::string& name, const image::Platform& platform,
                                         PullPolicy pull = PullPolicy::Missing);

  // Pulls an image, and tags the image as `name` in the store.
  // `before_tagging` is called with the image first. If the callback throws, the tag stays unchanged.
  image::Image from_registry(const image::Reference& name, const image::Platform& platform,
                             const std::function<void(const image::Image&)>& before_tagging = {});

  // The index that Slipway has made under this name or id, if any. See store/image_indexes.hpp.
  std::optional<image::Index> find_own_index(const std::string& name);

  // Like find(), but returns the images of all platforms, and their attestation manifests. Sets no tag.
  std::vector<image::Image> find_all(const std::string& name, PullPolicy pull);

 private:
  // In these functions, the "root" is the manifest or the multi-platform index that `name` points to.
  image::Descriptor fetch_root(const image::Reference& name);
  image::Image load_from_root(const image::Reference& name, const image::Descriptor& root,
                              const image::Platform& platform);
  std::vector<image::Image> load_all_from_root(const image::Reference& name, const image::Descriptor& root);
  std::shared_ptr<image::BlobSource> lazy_blobs(std::optional<image::Reference> preferred_repository) const;

  store::Store& store_;
  registry::Registries& registries_;
};

}  // namespace slipway::importer
