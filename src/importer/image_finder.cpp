// Looks an image up in local files and in the store (Slipway's local directory of images), and otherwise
// pulls its manifest and config. The "root" of a name is the manifest or the multi-platform index that the
// name points to.

#include "importer/image_finder.hpp"

#include <utility>

#include "image/manifest.hpp"
#include "store/image_indexes.hpp"
#include "store/images.hpp"
#include "store/remote_blobs.hpp"

namespace slipway::importer {

image::Image ImageFinder::find(const std::string& name, const image::Platform& platform, PullPolicy pull) {
  std::optional<image::Image> local_image = find_local(name, platform, pull);
  if (local_image) return std::move(*local_image);
  return from_registry(image::Reference::parse(name), platform);
}

std::optional<image::Image> ImageFinder::find_local(const std::string& name, const image::Platform& platform,
                                                    PullPolicy pull) {
  if (image::has_transport(name)) return store::require_local_image(store_, name, platform);

  // A digest always names the same image, so only a tag needs another pull.
  const std::optional<image::Reference> reference = image::Reference::try_parse(name);
  const bool can_pull = reference && !store::looks_like_id(name);
  if (can_pull && pull == PullPolicy::Always && !reference->digest()) return std::nullopt;

  std::optional<image::Image> image = store::open_local_image(store_, name, platform);
  if (!image) {
    if (!can_pull) throw store::no_such_image(store_, name);
    return std::nullopt;
  }

  // The tag may have been pulled for another platform. The index from that pull then lists this platform too.
  if (reference && !platform.accepts(image->config.platform)) {
    const std::optional<store::Tag> tag = store_.tags().find(*reference);
    if (tag && tag->index) return load_from_root(*reference, *tag->index, platform);
  }

  image->blobs = lazy_blobs(std::nullopt);
  return image;
}

image::Image ImageFinder::from_registry(const image::Reference& name, const image::Platform& platform,
                                        const std::function<void(const image::Image&)>& before_tagging) {
  try {
    const image::Descriptor root = fetch_root(name);
    image::Image image = load_from_root(name, root, platform);
    if (before_tagging) before_tagging(image);

    std::optional<image::Descriptor> index;
    if (root.digest != image.manifest.digest) index = root;
    // Pulling an index back that was made here must not part the image from its attestations.
    const std::optional<image::Descriptor> tagged = store_.tags().get(name);
    const bool is_own_index = index && tagged && tagged->digest == index->digest;
    if (!is_own_index) store_.tags().set(name, image.manifest, index);
    return image;
  } catch (Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    error.prefix("cannot pull " + name.familiar());

    // A name without a registry refers to Docker Hub, so a misspelt name of a local image fails here.
    const bool may_be_typo = name.registry() == "docker.io" && !store_.tags().get(name);
    if (!may_be_typo) throw;
    throw Error(error).remedy(store::suggest_image(store_, name.familiar(), error.remedy()));
  }
}

std::optional<image::Index> ImageFinder::find_own_index(const std::string& name) {
  const std::optional<image::Descriptor> index = store::find_own_index(store_, name);
  if (!index) return std::nullopt;
  return image::load_index(lazy_blobs(std::nullopt), *index);
}

std::vector<image::Image> ImageFinder::find_all(const std::string& name, PullPolicy pull) {
  if (image::has_transport(name)) return store::open_all_in_file(store_, name);

  if (store::looks_like_id(name)) {
    if (std::optional<image::Index> index = find_own_index(name)) return std::move(index->manifests);
    return {find(name, image::Platform::host())};
  }

  const image::Reference reference = image::Reference::parse(name);
  const std::optional<store::Tag> tag = store_.tags().find(reference);
  if (!tag || pull == PullPolicy::Always) return load_all_from_root(reference, fetch_root(reference));
  // A pull saves only one image of an index. The other manifests are still in the registry.
  if (tag->index) return load_all_from_root(reference, *tag->index);
  return image::load_manifests(lazy_blobs(std::nullopt), tag->manifest);
}

std::vector<image::Image> ImageFinder::load_all_from_root(const image::Reference& name,
                                                          const image::Descriptor& root) {
  std::vector<image::Image> images = image::load_manifests(lazy_blobs(name), root);
  for (const image::Image& image : images) {
    for (const image::Descriptor& layer : image.layers) store::record_repository(store_, layer.digest, name);
  }
  return images;
}

// Ensures that the store has the current root of `name`, and returns the root's descriptor.
image::Descriptor ImageFinder::fetch_root(const image::Reference& name) {
  const std::shared_ptr<registry::Repository> repository = registries_.repository(name);
  const std::string version = registry::version_of(name);

  // First check whether the stored root is still current.
  // Unlike a download, a request for only the digest does not count against a registry's rate limit.
  if (const std::optional<store::Tag> tag = store_.tags().find(name)) {
    image::Descriptor stored_root = tag->index.value_or(tag->manifest);
    const bool is_current =
        store_.blobs().has(stored_root) && repository->resolve(version) == stored_root.digest;
    if (is_current) return stored_root;
  }

  const registry::Manifest root = repository->get_manifest(version);
  store_.blobs().put(root.json);
  return root.descriptor;
}

// Selects the image for `platform`, and saves its manifest and config in the store.
image::Image ImageFinder::load_from_root(const image::Reference& name, const image::Descriptor& root,
                                         const image::Platform& platform) {
  image::Image image = image::load_image(lazy_blobs(name), root, platform);

  // The index's annotations may give the image a name, but a pulled image is known by the requested name.
  image.manifest.annotations.clear();

  // Record where each layer can be downloaded from, for later commands.
  for (const image::Descriptor& layer : image.layers) store::record_repository(store_, layer.digest, name);
  store::copy_manifest_and_config(store_, image);
  return image;
}

// A source that reads a blob from the store, or else from a repository that is known to have the blob.
std::shared_ptr<image::BlobSource> ImageFinder::lazy_blobs(
    std::optional<image::Reference> preferred_repository) const {
  // The source may outlive this ImageFinder, so the lambda must not capture `this`.
  const auto connect = [&registries = registries_](const image::Reference& name) {
    return registries.repository(name);
  };
  return std::make_shared<store::RemoteBlobs>(store_, connect, std::move(preferred_repository));
}

}  // namespace slipway::importer
