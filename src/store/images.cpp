// Finds images by name, digest or id in the store, Slipway's local directory of images, and copies images
// into the store.

#include "store/images.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "image/documents.hpp"
#include "image/manifest.hpp"
#include "store/remote_blobs.hpp"
#include "store/store.hpp"

namespace slipway::store {
namespace {

// The length of the short ids that Docker prints.
constexpr size_t kShortestImageId = 12;
// At least this many layers are copied at once, even on a host with fewer cores.
constexpr unsigned kFewestParallelCopies = 6;

struct BlobNotFetched {};

// The store's blobs, for a lookup that may meet a blob that was never fetched, such as the manifest for
// another platform. BlobStore::open() would report such a blob as damage. This source throws BlobNotFetched.
class FetchedBlobs final : public image::BlobSource {
 public:
  explicit FetchedBlobs(BlobStore& blobs) : blobs_(blobs) {}

  std::unique_ptr<Reader> open(const image::Descriptor& blob) override {
    if (!blobs_.size_of(blob.digest)) throw BlobNotFetched();
    return blobs_.open(blob);
  }

 private:
  BlobStore& blobs_;
};

// Returns nullopt if the store lacks the manifest or the config. Layers may be missing.
std::optional<image::Image> try_load_image(Store& store, const image::Descriptor& manifest,
                                           const image::Platform& platform = image::Platform::host()) {
  try {
    image::Image image = image::load_image(std::make_shared<FetchedBlobs>(store.blobs()), manifest, platform);
    image.blobs = store.blob_source();
    return image;
  } catch (const BlobNotFetched&) {
    return std::nullopt;
  }
}

// A tag may point at an index (store/image_indexes.hpp). If the index has no image for `platform`, its first
// image is taken, unless the user has asked an index of several images for a foreign platform.
std::optional<image::Image> try_load_tagged_image(Store& store, const image::Descriptor& root,
                                                  const image::Platform& platform = image::Platform::host()) {
  if (!image::is_index_type(root.media_type)) return try_load_image(store, root);
  if (!store.blobs().has(root)) return std::nullopt;

  std::vector<image::Descriptor> entries =
      image::Document::parse(image::read_document(store.blobs(), root)).parts;
  std::erase_if(entries, std::not_fn(image::is_image_entry));
  const bool has_platform = std::ranges::any_of(entries, [&](const image::Descriptor& entry) {
    return entry.platform && platform.accepts(*entry.platform);
  });
  const bool accepts_first_image = entries.size() == 1 || platform == image::Platform::host();
  if (!has_platform && accepts_first_image && !entries.empty()) return try_load_image(store, entries.front());
  return try_load_image(store, root, platform);
}

std::optional<image::Image> find_image_by_digest(Store& store, const Digest& digest,
                                                 const image::Platform& platform = image::Platform::host()) {
  const std::optional<uint64_t> size = store.blobs().size_of(digest);
  if (!size || *size > image::kMaxDocumentSize) return std::nullopt;

  try {
    return try_load_image(store, {.digest = digest, .size = *size}, platform);
  } catch (const Error& error) {
    if (error.fault() != Fault::Input) throw;
    return std::nullopt;  // the blob is not a manifest
  }
}

// The distinct layers that the store lacks. The largest come first, so that they do not finish last.
std::vector<image::Descriptor> layers_to_copy(Store& store, const image::Image& image) {
  std::vector<image::Descriptor> layers;
  for (const image::Descriptor& layer : image.layers) {
    if (store.blobs().has(layer)) continue;
    const bool is_listed = std::ranges::count(layers, layer.digest, &image::Descriptor::digest) > 0;
    if (!is_listed) layers.push_back(layer);
  }
  std::ranges::stable_sort(layers, std::greater(), &image::Descriptor::size);
  return layers;
}

void copy_layer(Store& store, const image::Image& image, const image::Descriptor& layer) {
  try {
    store.blobs().copy_from(*image.blobs, layer);
  } catch (const Error& error) {
    // A wrong digest is reported as bad input, which suits a file that the user named.
    // If the layer comes from a registry, the registry is at fault.
    const bool is_bad_data = error.fault() == Fault::Input && !error.place();
    if (!is_bad_data || !can_fetch_later(store, image, layer)) throw;
    throw Error(Fault::Host, error.what())
        .remedy("the registry, or a proxy in front of the registry, has damaged the layer");
  }
}

}  // namespace

std::optional<image::Image> find_image(Store& store, const image::Reference& name,
                                       const image::Platform& platform) {
  if (const auto manifest = store.tags().get(name)) return try_load_tagged_image(store, *manifest, platform);
  if (name.digest()) return find_image_by_digest(store, *name.digest(), platform);
  return std::nullopt;
}

bool looks_like_id(std::string_view name) {
  consume_prefix(name, "sha256:");
  const bool is_hex = name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
  return is_hex && name.size() >= kShortestImageId;
}

std::optional<image::Image> find_image_by_id(Store& store, std::string_view id) {
  if (!looks_like_id(id)) return std::nullopt;
  consume_prefix(id, "sha256:");

  if (const auto digest = Digest::try_parse("sha256:" + std::string(id))) {
    if (std::optional<image::Image> image = find_image_by_digest(store, *digest)) return image;
  }

  const auto matches = [&](const Digest& digest) { return digest.hex().starts_with(id); };
  for (const Tag& tag : store.tags().list()) {
    std::optional<image::Image> image = try_load_tagged_image(store, tag.manifest);
    if (!image) continue;
    if (matches(tag.manifest.digest)) return image;
    if (matches(image->manifest.digest) || matches(image->config_blob.digest)) return image;
  }
  return std::nullopt;
}

image::Image copy_into(Store& store, const image::Image& image,
                       const std::function<void(const image::Descriptor&)>& on_layer_copied) {
  const std::vector<image::Descriptor> layers = layers_to_copy(store, image);
  const auto copy_and_report = [&](size_t i) {
    copy_layer(store, image, layers[i]);
    if (on_layer_copied) on_layer_copied(layers[i]);
  };
  parallel_for(layers.size(), copy_and_report, std::max(kFewestParallelCopies, usable_cores()));
  copy_manifest_and_config(store, image);

  image::Image stored = image;
  stored.blobs = store.blob_source();
  return stored;
}

void copy_manifest_and_config(Store& store, const image::Image& image) {
  store.blobs().put(image.config_json);
  store.blobs().put(image.manifest_json);
}

Error no_such_image(Store& store, const std::string& name) {
  return Error(Fault::Input, "the store has no image named " + quote(name))
      .remedy(suggest_image(store, name, "slipway images lists the store's images"));
}

std::string suggest_image(Store& store, const std::string& name, std::string fallback) {
  std::vector<std::string> stored_names;
  for (const Tag& tag : store.tags().list()) stored_names.push_back(tag.name.familiar());

  // Names are compared in their short form, such as "debian:latest".
  const std::optional<image::Reference> reference = image::Reference::try_parse(name);
  const std::string short_name = reference ? reference->familiar() : name;
  return suggest(short_name, stored_names, std::move(fallback));
}

}  // namespace slipway::store
