// Writes an entry to one shared cache, which is a build cache that several machines use. backend.cpp gives
// the format of an entry's "record", and cache/pack.hpp that of the "packs", which hold the files' content.
//
// A registry never overwrites a blob. If a registry has a corrupt copy of a record or a pack, the blob is
// written again with a "salt": random bytes that readers ignore, and that give the blob another digest.

#include <algorithm>
#include <utility>

#include "base/encoding.hpp"
#include "base/parallel.hpp"
#include "cache/backend.hpp"
#include "cache/entry_manifest.hpp"
#include "cache/pack.hpp"
#include "image/compression.hpp"
#include "image/media_types.hpp"
#include "store/tree_encoding.hpp"

namespace slipway::cache {
namespace {

// The most attempts to write one entry. Each refusal by a registry halves the number of the entry's packs,
// and this many attempts are enough to get down to one pack.
constexpr int kMostWritesOfEntry = 10;
constexpr size_t kSaltBytes = 8;

EntryRefused blob_stays_damaged(const image::Descriptor& blob) {
  return {EntryRefused::Reason::Other,
          Error(Fault::Host, "the cache does not keep an intact copy of the blob " + blob.digest.str())};
}

size_t count_packs(const image::Document& manifest) {
  return std::ranges::count(manifest.parts, kPackMediaType, &image::Descriptor::media_type);
}

}  // namespace

void Backend::put(const Digest& name, const Entry& entry, image::BlobSource* blob_source,
                  const std::function<bool()>& should_commit) {
  size_t pack_limit = pack_limit_;
  for (int writes = 1; writes <= kMostWritesOfEntry; ++writes) {
    // The manifest goes last, so a reader never finds an entry whose blobs are still on their way.
    const image::Document manifest = upload_blobs(name, entry, blob_source, pack_limit);
    if (should_commit && !should_commit()) return;

    try {
      storage_->put_manifest(name, manifest.to_json());
    } catch (const EntryRefused& refusal) {
      if (!check_blobs(manifest.parts)) continue;

      if (refusal.reason() == EntryRefused::Reason::ImmutableTag) {
        if (contains(name, entry.head)) return;  // another build has just written the same result
        has_immutable_tags_ = true;
      }
      pack_limit = count_packs(manifest) / 2;
      if (refusal.reason() != EntryRefused::Reason::Manifest || pack_limit == 0) throw;
      continue;
    }

    // Pruning may have removed a blob before it could see this entry (cache/prune_directory.cpp).
    if (!check_blobs(manifest.parts)) continue;
    pack_limit_ = std::min(pack_limit_.load(), pack_limit);
    refusals_in_a_row_ = 0;
    return;
  }
  throw EntryRefused(EntryRefused::Reason::Other,
                     Error(Fault::Host, "the cache keeps losing the entry's blobs"));
}

// Uploads all that the entry's manifest lists, and returns the manifest.
image::Document Backend::upload_blobs(const Digest& name, const Entry& entry, image::BlobSource* blob_source,
                                      size_t pack_limit) {
  const store::ContentList contents = store::contents_of(*entry.tree);
  const std::vector<PlannedPack> uploaded_packs = upload_packs(contents, pack_limit);
  std::map<Digest, const image::Descriptor*> pack_with_content;
  for (const PlannedPack& pack : uploaded_packs) {
    for (const auto& [content, size] : pack.contents) pack_with_content[content] = &*pack.blob;
  }

  // Encode the record, and number the packs in the order of their first use.
  Encoder record;
  record.text(entry.head);
  record.text(store::encode_tree(*entry.tree));
  std::vector<image::Descriptor> packs;
  std::map<Digest, size_t> pack_numbers;
  for (const auto& [content, size] : contents) {
    const image::Descriptor& pack = *pack_with_content.at(content);
    const auto [numbered, is_new] = pack_numbers.emplace(pack.digest, packs.size());
    if (is_new) packs.push_back(pack);
    record.number(numbered->second);
  }

  parallel_for(entry.blobs.size(), [&](size_t i) {
    if (!storage_->put_blob(entry.blobs[i], *blob_source)) throw blob_stays_damaged(entry.blobs[i]);
  });

  image::Document manifest{.media_type = std::string(image::kOciManifest),
                           .parts = {upload_record(record.bytes())},
                           .config = upload_config()};
  manifest.parts.front().annotations[kHeadHashAnnotation] = head_hash(name, entry.head);
  manifest.parts.insert(manifest.parts.end(), packs.begin(), packs.end());
  manifest.parts.insert(manifest.parts.end(), entry.blobs.begin(), entry.blobs.end());
  manifest.annotations = ManifestNotes{.written = now(), .needs = entry.needs}.to_annotations();
  unmark_lost(manifest.parts);
  return manifest;
}

// Returns packs that hold all of `contents`, and that the cache has.
std::vector<PlannedPack> Backend::upload_packs(const store::ContentList& contents, size_t pack_limit) {
  // A pack that this build saw earlier may have been pruned since. The check forgets such a pack.
  std::vector<image::Descriptor> known_packs;
  for (const PlannedPack& pack : plan_packs(contents)) {
    if (pack.blob) known_packs.push_back(*pack.blob);
  }
  check_blobs(known_packs);

  std::vector<PlannedPack> packs = merge_packs(plan_packs(contents), pack_limit);
  parallel_for(packs.size(), [&](size_t i) {
    if (packs[i].blob) return;
    packs[i].blob = upload_pack(packs[i].contents);

    const PackPtr pack = std::make_shared<const image::Descriptor>(*packs[i].blob);
    const std::lock_guard lock(mutex_);
    for (const auto& [content, size] : packs[i].contents) pack_by_content_[content] = pack;
  });
  return packs;
}

// `contents` is in the order of the files' paths. So the files of a directory are fetched together, and equal
// trees give equal packs.
std::vector<PlannedPack> Backend::plan_packs(const store::ContentList& contents) {
  std::map<Digest, PlannedPack> known_packs;
  store::ContentList without_pack;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [content, size] : contents) {
      const auto known = pack_by_content_.find(content);
      if (known == pack_by_content_.end()) {
        without_pack.emplace_back(content, size);
        continue;
      }
      PlannedPack& pack = known_packs[known->second->digest];
      if (!pack.blob) pack.blob = *known->second;
      pack.contents.emplace_back(content, size);
    }
  }

  std::vector<PlannedPack> packs;
  for (auto& [digest, pack] : known_packs) packs.push_back(std::move(pack));
  for (store::ContentList& group : group_into_packs(without_pack))
    packs.push_back({.contents = std::move(group)});
  return packs;
}

// An upload needs the blob's digest in advance, so the pack is first written to a temporary file.
image::Descriptor Backend::upload_pack(const store::ContentList& contents) {
  image::Descriptor pack;
  for (const std::string& salt : {std::string(), random_hex(kSaltBytes)}) {
    const TempDir scratch = store_.scratch();
    const fs::path path = scratch.path() / "pack";
    pack = write_pack(contents, store_.contents(), path, salt);

    image::SingleBlobSource source([&] { return std::make_unique<FileReader>(path); });
    if (storage_->put_blob(pack, source)) return pack;
  }
  throw blob_stays_damaged(pack);
}

image::Descriptor Backend::upload_record(const std::string& record) {
  image::Descriptor blob;
  for (const std::string& salt : {std::string(), random_hex(kSaltBytes)}) {
    std::vector<char> buffer;
    const std::string salted_record = record + salt;
    const std::string compressed(image::compress(kCacheCodec, salted_record, buffer));
    blob = describe_bytes(kRecordMediaType, compressed);

    image::SingleBlobSource source(compressed);
    if (storage_->put_blob(blob, source)) return blob;
  }
  throw blob_stays_damaged(blob);
}

// The config's salt is trailing spaces, which keep the JSON valid. Slipway never reads the config, but a
// registry may do so.
image::Descriptor Backend::upload_config() {
  image::Descriptor blob;
  std::string json = kConfigJson;
  for (int writes = 1; writes <= kMostWritesOfEntry; ++writes) {
    blob = describe_bytes(kConfigMediaType, json);
    image::SingleBlobSource source(json);
    if (storage_->put_blob(blob, source)) return blob;
    json += ' ';
  }
  throw blob_stays_damaged(blob);
}

}  // namespace slipway::cache
