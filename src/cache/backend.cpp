// Reads and writes the entries of one shared cache, which is a build cache in a directory or a registry that
// several machines use. An entry is an OCI manifest that lists a metadata blob (the "record") and the blobs
// that hold the bytes of the entry's files.
//
// An entry's record is compressed with zstd, and has these fields, in the format of store/encoding.hpp:
//
//   text      the head
//   text      the encoded tree: the files' paths, metadata and digests
//   numbers   a pack number for each content, in the order of store::contents_of()
//
// The head is a byte string that the caller of put() chooses. A content is the bytes of one file. A pack is a
// compressed blob of file contents (cache/pack.hpp). Packs are numbered from 0, in the order in which the
// manifest lists them.

#include "cache/backend.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "cache/pack.hpp"
#include "image/compression.hpp"
#include "image/documents.hpp"
#include "image/manifest.hpp"
#include "net/http.hpp"
#include "store/encoding.hpp"
#include "store/tree_encoding.hpp"

namespace slipway::cache {
namespace {

constexpr std::string_view kRecordMediaType = "application/vnd.slipway.cache.record.v1+zstd";
// An OCI manifest must have a config. Every entry has this same config.
constexpr std::string_view kConfigMediaType = "application/vnd.slipway.cache.config.v1+json";
constexpr const char* kConfigJson = R"({"schema":1})";

// An annotation on the record's descriptor, whose value is a hash of the entry's name and head.
// With the hash, the manifest alone tells whether an entry is the expected entry.
constexpr const char* kHeadHashAnnotation = "slipway.cache.head";

// Bounds the memory that decompressing a damaged or hostile record can take.
constexpr uint64_t kLargestRecord = kGiB;
// How many hex digits of an entry's name a message shows.
constexpr size_t kShortNameLength = 12;

std::string head_hash(const Digest& name, std::string_view head) {
  return KeyHasher("entry").add("name", name).add("head", head).finish().hex();
}

bool has_head_hash(const image::Descriptor& record, const Digest& name, std::string_view head) {
  const auto annotation = record.annotations.find(kHeadHashAnnotation);
  return annotation != record.annotations.end() && annotation->second == head_hash(name, head);
}

}  // namespace

bool Backend::set_enabled(Access access, bool enabled) {
  std::atomic<bool>& setting = access == Access::Read ? is_readable_ : is_writable_;
  return setting.exchange(enabled);
}

std::optional<Entry> Backend::find(const Digest& name) {
  const std::optional<std::string> manifest = storage_->find_manifest(name);
  if (!manifest) return std::nullopt;

  const std::vector<image::Descriptor> layers = image::Document::parse(*manifest).parts;
  try {
    return read_entry(name, layers);
  } catch (const net::NetworkError&) {
    throw;  // the cache is down, and the entry may be intact
  } catch (const std::exception& exception) {
    throw_if_interrupted();
    if (!layers.empty()) mark_lost(layers.front());
    const std::string short_name = name.hex().substr(0, kShortNameLength);
    throw Error(Fault::Input, fmt::format("the entry {} is damaged: {}", short_name, exception.what()));
  }
}

std::optional<Entry> Backend::read_entry(const Digest& name, const std::vector<image::Descriptor>& layers) {
  if (layers.empty()) throw Error(Fault::Input, "the manifest has no layers");
  const image::Descriptor& record_blob = layers.front();
  const std::unique_ptr<Reader> compressed = image::open_verified(*storage_, record_blob);
  const std::string record = image::decompress(*compressed)->read_all(kLargestRecord, "a record");

  store::Decoder in(record);
  Entry entry;
  entry.head = in.text();
  entry.tree = store::decode_tree(in.text());
  if (!has_head_hash(record_blob, name, entry.head)) {
    throw Error(Fault::Input, "the manifest belongs to another entry");
  }

  const std::lock_guard lock(mutex_);
  std::vector<PackPtr> packs;
  for (size_t i = 1; i < layers.size(); ++i) {
    const image::Descriptor& layer = layers[i];
    if (lost_blobs_.contains(layer.digest)) return std::nullopt;
    if (layer.media_type == kPackMediaType) {
      packs.push_back(std::make_shared<image::Descriptor>(layer));
    } else {
      entry.blobs.push_back(layer);
    }
  }

  for (const auto& [content, size] : store::contents_of(*entry.tree)) {
    const uint64_t pack_number = in.number();
    pack_by_content_.emplace(content, packs.at(pack_number));
  }
  return entry;
}

bool Backend::contains(const Digest& name, std::string_view head) {
  try {
    const std::optional<std::string> manifest = storage_->find_manifest(name);
    if (!manifest) return false;

    const std::vector<image::Descriptor> layers = image::Document::parse(*manifest).parts;
    for (const image::Descriptor& layer : layers) {
      if (!storage_->still_has(layer)) mark_lost(layer);
    }
    if (layers.empty() || !has_head_hash(layers.front(), name, head)) return false;

    const std::lock_guard lock(mutex_);
    const auto is_lost = [&](const image::Descriptor& layer) { return lost_blobs_.contains(layer.digest); };
    return std::ranges::none_of(layers, is_lost);
  } catch (const Error& error) {
    if (error.fault() != Fault::Input) throw;
    return false;  // the entry is damaged, and the caller should overwrite it
  }
}

void Backend::put(const Digest& name, const Entry& entry, image::BlobSource* blob_source,
                  const std::function<bool()>& should_commit) {
  const store::ContentList contents = store::contents_of(*entry.tree);
  upload_missing_packs(contents);
  image::Document manifest{.media_type = std::string(image::kOciManifest),
                           .config = upload_bytes(kConfigMediaType, kConfigJson)};

  // Encode the record, and number the packs in the order of their first use.
  store::Encoder record;
  record.text(entry.head);
  record.text(store::encode_tree(*entry.tree));
  std::vector<image::Descriptor> packs;
  std::map<Digest, size_t> pack_numbers;
  for (const auto& [content, size] : contents) {
    const image::Descriptor pack = pack_of(content).value();
    const auto [numbered, is_new] = pack_numbers.emplace(pack.digest, packs.size());
    if (is_new) packs.push_back(pack);
    record.number(numbered->second);
  }

  parallel_for(entry.blobs.size(), [&](size_t i) { storage_->put_blob(entry.blobs[i], *blob_source); });

  std::vector<char> buffer;
  const std::string compressed_record(image::compress(kCacheCodec, record.bytes(), buffer));
  image::Descriptor record_blob = upload_bytes(kRecordMediaType, compressed_record);
  record_blob.annotations[kHeadHashAnnotation] = head_hash(name, entry.head);

  // The manifest goes last, so a reader never finds an entry whose blobs are still on their way.
  manifest.parts.push_back(std::move(record_blob));
  manifest.parts.insert(manifest.parts.end(), packs.begin(), packs.end());
  manifest.parts.insert(manifest.parts.end(), entry.blobs.begin(), entry.blobs.end());
  unmark_lost(manifest.parts);
  if (!should_commit || should_commit()) storage_->put_manifest(name, manifest.to_json());
}

// `contents` is in the order of the files' paths. So the files of a directory are fetched together, and equal
// trees give equal packs.
void Backend::upload_missing_packs(const store::ContentList& contents) {
  store::ContentList without_pack;
  for (const auto& [content, size] : contents) {
    if (!pack_of(content)) without_pack.emplace_back(content, size);
  }

  const std::vector<store::ContentList> groups = group_into_packs(without_pack);
  parallel_for(groups.size(), [&](size_t i) {
    const PackPtr pack = std::make_shared<const image::Descriptor>(upload_pack(groups[i]));
    const std::lock_guard lock(mutex_);
    for (const auto& [content, size] : groups[i]) pack_by_content_[content] = pack;
  });
}

// An upload needs the blob's digest in advance, so the pack is first written to a temporary file.
image::Descriptor Backend::upload_pack(const store::ContentList& contents) {
  const TempDir scratch = store_.scratch();
  const fs::path path = scratch.path() / "pack";
  image::Descriptor pack = write_pack(contents, store_.contents(), path);

  image::SingleBlobSource source([&] { return std::make_unique<FileReader>(path); });
  storage_->put_blob(pack, source);
  return pack;
}

image::Descriptor Backend::upload_bytes(std::string_view media_type, const std::string& bytes) {
  image::Descriptor blob{
      .media_type = std::string(media_type), .digest = Digest::of(bytes), .size = bytes.size()};
  image::SingleBlobSource source(bytes);
  storage_->put_blob(blob, source);
  return blob;
}

std::optional<image::Descriptor> Backend::pack_of(const Digest& content) {
  const std::lock_guard lock(mutex_);
  const auto entry = pack_by_content_.find(content);
  if (entry == pack_by_content_.end()) return std::nullopt;
  return *entry->second;
}

void Backend::fetch_pack(const image::Descriptor& pack) {
  const std::unique_ptr<Reader> reader = image::open_verified(*storage_, pack);
  read_pack(*reader, store_.contents());
}

void Backend::mark_lost(const image::Descriptor& blob) {
  storage_->mark_damaged(blob.digest);

  const std::lock_guard lock(mutex_);
  lost_blobs_.insert(blob.digest);
  std::erase_if(pack_by_content_, [&](const auto& entry) {
    const auto& [content, pack] = entry;
    return pack->digest == blob.digest;
  });
}

void Backend::unmark_lost(const std::vector<image::Descriptor>& blobs) {
  const std::lock_guard lock(mutex_);
  for (const image::Descriptor& blob : blobs) lost_blobs_.erase(blob.digest);
}

}  // namespace slipway::cache
