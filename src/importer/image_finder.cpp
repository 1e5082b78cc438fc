#include "importer/image_finder.hpp"

#include "base/text.hpp"
#include "image/manifest.hpp"
#include "store/images.hpp"
#include "store/remote_blobs.hpp"

namespace slipway::importer {

std::shared_ptr<image::BlobSource> ImageFinder::blobs(std::optional<image::Reference> first) const {
  const auto connect = [&registries = registries_](const image::Reference& name) {
    return registries.repository(name);
  };
  return std::make_shared<store::RemoteBlobs>(store_, connect, std::move(first));
}

image::Image ImageFinder::find(const std::string& name, const image::Platform& platform, Pull pull) {
  if (std::optional<image::Image> image = find_local(name, platform, pull)) return std::move(*image);
  return from_registry(image::Reference::parse(name), platform);
}

std::optional<image::Image> ImageFinder::find_local(const std::string& name, const image::Platform& platform,
                                                    Pull pull) {
  if (image::has_transport(name)) return store::require_local_image(store_, name, platform);
  const auto reference = image::Reference::try_parse(name);
  const bool may_pull = reference && !store::looks_like_id(name);
  if (may_pull && pull == Pull::Always && !reference->digest()) return std::nullopt;
  std::optional<image::Image> image = store::open_local_image(store_, name, platform);
  if (!image && !may_pull) throw store::no_such_image(store_, name);
  if (!image) return std::nullopt;
  if (reference && !platform.accepts(image->config.platform)) {
    // Another variant of the index that the name stood for when it was pulled.
    if (const auto tag = store_.tags().find(*reference); tag && tag->index)
      return load(*reference, *tag->index, platform);
  }
  image->blobs = blobs(std::nullopt);
  return image;
}

// Asking for the digest alone does not count against a registry's limit on pulls.
image::Descriptor ImageFinder::fetch_top(const image::Reference& name) {
  const std::shared_ptr<registry::Repository> repository = registries_.repository(name);
  if (const auto tag = store_.tags().find(name)) {
    image::Descriptor known = tag->index.value_or(tag->manifest);
    if (store_.blobs().has(known) && repository->resolve(registry::version_of(name)) == known.digest)
      return known;
  }
  const registry::Manifest top = repository->get_manifest(registry::version_of(name));
  store_.blobs().put(top.json);
  return top.descriptor;
}

image::Image ImageFinder::load(const image::Reference& name, const image::Descriptor& top,
                               const image::Platform& platform) {
  image::Image image = image::load_image(blobs(name), top, platform);
  image.manifest.annotations.clear();  // an index's word on the image's name does not count here
  for (const image::Descriptor& layer : image.layers) store::record_repository(store_, layer.digest, name);
  store::keep_documents(store_, image);
  return image;
}

image::Image ImageFinder::from_registry(const image::Reference& name, const image::Platform& platform,
                                        const std::function<void(const image::Image&)>& before_naming) {
  try {
    const image::Descriptor top = fetch_top(name);
    image::Image image = load(name, top, platform);
    if (before_naming) before_naming(image);
    store_.tags().set(name, image.manifest,
                      top.digest == image.manifest.digest ? std::nullopt : std::optional(top));
    return image;
  } catch (Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    error.prefix("cannot pull " + name.familiar());
    // Docker Hub is where a misspelt name of the store ends up.
    if (name.registry() != "docker.io" || store_.tags().get(name)) throw;
    throw Error(error).remedy(store::suggest_image(store_, name.familiar(), error.remedy()));
  }
}

}  // namespace slipway::importer
