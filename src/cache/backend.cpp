// Reads and checks the entries of one shared cache, which is a build cache in a directory or a registry that
// several machines use. An entry is an OCI manifest that lists a metadata blob (the "record") and the blobs
// that hold the bytes of the entry's files.
//
// An entry's record is compressed with zstd, and has these fields, in the format of base/encoding.hpp:
//
//   text      the head
//   text      the encoded tree: the files' paths, metadata and digests
//   numbers   a pack number for each content, in the order of store::contents_of()
//   the rest  is ignored
//
// The head is a byte string that the caller of put() chooses. A content is the bytes of one file. A pack is a
// compressed blob of file contents (cache/pack.hpp). Packs are numbered from 0, in the order in which the
// manifest lists them.

#include "cache/backend.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "cache/entry_manifest.hpp"
#include "cache/pack.hpp"
#include "image/compression.hpp"
#include "image/documents.hpp"
#include "image/manifest.hpp"
#include "net/http.hpp"
#include "registry/errors.hpp"
#include "store/tree_encoding.hpp"

namespace slipway::cache {
namespace {

// Bounds the memory that decompressing a damaged or hostile record can take.
constexpr uint64_t kLargestRecord = kGiB;
// How many hex digits of an entry's name a message shows.
constexpr size_t kShortNameLength = 12;
// More checks at once hide more of a registry's latency, but are more likely to meet its rate limit.
constexpr unsigned kParallelBlobChecks = 8;

bool has_head_hash(const image::Descriptor& record, const Digest& name, std::string_view head) {
  const auto annotation = record.annotations.find(kHeadHashAnnotation);
  return annotation != record.annotations.end() && annotation->second == head_hash(name, head);
}

}  // namespace

bool Backend::set_enabled(Access access, bool enabled) {
  if (access == Access::Write && enabled) storage_->expect_writes();
  std::atomic<bool>& setting = access == Access::Read ? is_readable_ : is_writable_;
  return setting.exchange(enabled);
}

std::optional<Entry> Backend::find(const Digest& name) {
  const std::optional<std::string> manifest = storage_->find_manifest(name);
  if (!manifest) return std::nullopt;

  // The use is noted first, so that pruning leaves the entry alone while the entry is read.
  storage_->note_use(name);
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

  Decoder in(record);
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
  std::vector<image::Descriptor> layers;
  try {
    const std::optional<std::string> manifest = storage_->find_manifest(name);
    if (!manifest) return false;
    layers = image::Document::parse(*manifest).parts;
  } catch (const registry::ResponseError& error) {
    // A registry that allows no more pulls still accepts pushes.
    if (error.status() != registry::kTooManyRequests) throw;
    return false;
  } catch (const Error& error) {
    if (error.fault() != Fault::Input) throw;
    return false;  // the entry is damaged, and the caller should overwrite it
  }

  if (!check_blobs(layers)) {
    // The replacement would list the same blobs again, and whatever damaged one blob may have damaged more.
    const auto verify_nth = [&](size_t i) {
      if (!is_lost(layers[i]) && !storage_->verify(layers[i])) mark_lost(layers[i]);
    };
    parallel_for(layers.size(), verify_nth, kParallelBlobChecks);
    return false;
  }
  if (layers.empty()) return false;
  if (!has_immutable_tags_ && !has_head_hash(layers.front(), name, head)) return false;

  storage_->note_use(name);
  return true;
}

// Marks the blobs that the cache no longer has as lost. Returns false if any of the blobs is lost.
bool Backend::check_blobs(const std::vector<image::Descriptor>& blobs) {
  const auto check_nth = [&](size_t i) {
    if (!is_lost(blobs[i]) && !storage_->still_has(blobs[i])) mark_lost(blobs[i]);
  };
  // A check of a file takes less time than the start of a thread.
  const unsigned threads = location_.name ? kParallelBlobChecks : 1;
  parallel_for(blobs.size(), check_nth, threads);
  return std::ranges::none_of(blobs, [&](const image::Descriptor& blob) { return is_lost(blob); });
}

bool Backend::is_lost(const image::Descriptor& blob) {
  const std::lock_guard lock(mutex_);
  return lost_blobs_.contains(blob.digest);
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
