// Finds the blobs and the file content that an image, a cached step or a running command refers to, so that
// the garbage collector keeps that data. Follows OCI indexes and manifests, and walks "diffs", the stored
// trees of the files that a step or a layer changed.

#include "store/gc/references.hpp"

#include <fcntl.h>
#include <nlohmann/json.hpp>

#include <optional>
#include <string>

#include "base/json.hpp"
#include "image/manifest.hpp"
#include "store/open_if_exists.hpp"
#include "store/tree_encoding.hpp"

namespace slipway::store {
namespace {

// An OCI index lists manifests, and a manifest lists a config and layers. gc reads these two levels.
constexpr int kDocumentLevels = 2;
constexpr char kFirstByteOfGzip = '\x1f';

// Returns false if `listed` does not have the digest.
bool add_reference(GcItem& item, SharedDataMap& listed, const Digest& digest) {
  const auto entry = listed.find(digest);
  if (entry == listed.end()) return false;
  item.data.push_back(&entry->second);
  return true;
}

// Parses a blob that may be a manifest. The result is an object only if the blob is a JSON object. The blob
// may also be a small layer, because a "pin" (a process's mark that it uses a blob) gives no media type.
Json try_parse_json_blob(const fs::path& path) {
  std::optional<Fd> file = open_if_exists(path);
  char first_byte = 0;
  if (!file || file->read_at({&first_byte, 1}, 0) == 0 || first_byte == kFirstByteOfGzip) return Json();
  if (static_cast<uint64_t>(file->status().st_size) > image::kMaxDocumentSize) return Json();

  const std::string text = FileReader(std::move(*file)).read_all(image::kMaxDocumentSize, path.string());
  return Json::parse(text, nullptr, /*allow_exceptions=*/false);
}

std::optional<Digest> digest_in_descriptor(const Json& descriptor) {
  if (!descriptor.is_object() || !descriptor.contains("digest")) return std::nullopt;
  const Json& digest = descriptor["digest"];
  if (!digest.is_string()) return std::nullopt;
  return Digest::try_parse(digest.get<std::string>());
}

}  // namespace

bool ReferenceTracer::add_blob(GcItem& item, const Digest& digest) {
  return add_reference(item, scan_.blobs, digest);
}

std::vector<Digest> ReferenceTracer::add_blob_and_children(GcItem& item, const Digest& digest) {
  std::vector<Digest> missing;
  add_document(item, digest, kDocumentLevels, missing);
  return missing;
}

void ReferenceTracer::add_document(GcItem& item, const Digest& digest, int levels_to_follow,
                                   std::vector<Digest>& missing) {
  if (!add_blob(item, digest)) {
    missing.push_back(digest);
    return;
  }
  if (levels_to_follow == 0) return;

  const Json document = try_parse_json_blob(store_.blobs().path_of(digest));
  if (!document.is_object()) return;

  const auto follow = [&](const Json& descriptor, int levels) {
    if (const auto child = digest_in_descriptor(descriptor)) add_document(item, *child, levels, missing);
  };
  follow(document.value("config", Json()), 0);
  for (const Json& layer : document.value("layers", Json())) follow(layer, 0);
  for (const Json& manifest : document.value("manifests", Json())) follow(manifest, levels_to_follow - 1);
}

bool ReferenceTracer::add_diff(GcItem& item, const DiffRef& diff) {
  if (!add_reference(item, scan_.contents, diff.encoded_digest)) return false;
  if (!store_.contents().verify(diff.encoded_digest, diff.encoded_size)) return false;

  // DiffStore::load() would keep the tree in memory, and all stored trees together may not fit.
  const image::NodePtr tree =
      decode_tree(*store_.contents().open_verified(diff.encoded_digest, diff.encoded_size));
  return add_file_contents(item, *tree);
}

// Goes on after a missing content, so that the item refers to all the content that is still there.
bool ReferenceTracer::add_file_contents(GcItem& item, const image::Node& node) {
  const image::FileInfo& info = node.info;
  bool is_complete = true;
  if (info.size > 0) is_complete = add_reference(item, scan_.contents, info.content);
  if (is_complete && info.size >= ContentStore::kLargeSize) {
    // Large content is a file of its own, and has() notices if that file has changed since it was stored.
    is_complete = store_.contents().has(info.content, info.size);
  }

  for (const auto& [name, child] : node.children) {
    if (!add_file_contents(item, *child)) is_complete = false;
  }
  return is_complete;
}

// Missing data does not mark `item` as broken. A process that needs the data notices the loss itself.
void ReferenceTracer::add_pin(GcItem& item, ItemId pin) {
  switch (pin.kind) {
    case RecordKind::Content: add_reference(item, scan_.contents, Digest::from_bytes(pin.key)); break;
    case RecordKind::Blob: add_blob_and_children(item, Digest::from_bytes(pin.key)); break;
    case RecordKind::Diff: add_diff(item, DiffRef::decode(pin.key)); break;
    default: item.dependencies.push_back(std::move(pin)); break;
  }
}

}  // namespace slipway::store
