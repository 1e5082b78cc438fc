// Looks up an OCI index by its tag or its digest.

#include "store/image_indexes.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "image/documents.hpp"
#include "image/manifest.hpp"
#include "image/transport.hpp"
#include "store/images.hpp"
#include "store/store.hpp"

namespace slipway::store {
namespace {

std::optional<image::Descriptor> describe_index_blob(Store& store, const Digest& digest) {
  const std::optional<uint64_t> size = store.blobs().size_of(digest);
  if (!size || *size > image::kMaxDocumentSize) return std::nullopt;

  image::Descriptor blob{.digest = digest, .size = *size};
  try {
    blob.media_type = image::Document::parse(image::read_document(store.blobs(), blob)).media_type;
  } catch (const Error& error) {
    if (error.fault() != Fault::Input) throw;
    return std::nullopt;  // the blob is a config or a layer
  }
  if (!image::is_index_type(blob.media_type)) return std::nullopt;
  return blob;
}

std::optional<image::Descriptor> find_own_index_by_id(Store& store, std::string_view id) {
  consume_prefix(id, "sha256:");
  bool was_pulled = false;
  for (const Tag& tag : store.tags().list()) {
    const bool points_at_index = image::is_index_type(tag.manifest.media_type);
    if (points_at_index && tag.manifest.digest.hex().starts_with(id)) return tag.manifest;
    if (tag.index && tag.index->digest.hex() == id) was_pulled = true;
  }

  const std::optional<Digest> digest = Digest::try_parse("sha256:" + std::string(id));
  if (was_pulled || !digest) return std::nullopt;
  return describe_index_blob(store, *digest);
}

}  // namespace

std::optional<image::Descriptor> find_own_index(Store& store, const std::string& name) {
  if (image::has_transport(name)) return std::nullopt;

  std::optional<image::Descriptor> tagged;
  if (const auto reference = image::Reference::try_parse(name)) tagged = store.tags().get(*reference);
  if (tagged && image::is_index_type(tagged->media_type)) return tagged;
  if (tagged || !looks_like_id(name)) return std::nullopt;
  return find_own_index_by_id(store, name);
}

}  // namespace slipway::store
