#pragma once

// Reads and writes the raw data of a build cache that machines share, whether the cache is a directory or a
// repository in a registry.
//
// A Storage has blobs, which are found by their digests, and OCI manifests, which are found by the names of
// cache entries. Each blob and each manifest appears atomically, and blobs are written before the manifest
// that lists them. So any number of writers can share a Storage without a lock.

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/error.hpp"
#include "cache/bulletin_board.hpp"
#include "cache/compile_storage.hpp"
#include "cache/location.hpp"
#include "registry/registries.hpp"
#include "store/store.hpp"

namespace slipway::cache {

// A cache has refused one entry, and may well accept other entries.
class EntryRefused : public Error {
 public:
  enum class Reason {
    ImmutableTag,  // the cache has an entry of this name, and lets nobody replace that entry
    Manifest,      // the manifest is not acceptable, perhaps for its size or its number of layers
    Other,
  };

  EntryRefused(Reason reason, Error error) : Error(std::move(error)), reason_(reason) {}

  Reason reason() const { return reason_; }

 private:
  Reason reason_;
};

// Thread-safe. open() does not verify a blob: the caller must check the digest.
class Storage : public image::BlobSource {
 public:
  // Tells the storage that the build may write. Call this function before any other.
  virtual void expect_writes() {}
  // The most packs (blobs of file content) that an entry should have, unless a refusal calls for fewer.
  virtual size_t pack_limit() const = 0;

  // Returns the JSON of an entry's manifest, verified against its digest, or nullopt if there is no entry.
  // Throws Fault::Input if the manifest is damaged.
  virtual std::optional<std::string> find_manifest(const Digest& name) = 0;
  // Creates or replaces an entry. May throw EntryRefused.
  virtual void put_manifest(const Digest& name, const std::string& manifest) = 0;

  // Copies a blob from `source`. Reads `source` only if the storage lacks the blob. May throw EntryRefused.
  // Returns false if the storage has a damaged blob under this digest, and cannot overwrite that blob.
  [[nodiscard]] virtual bool put_blob(const image::Descriptor& blob, image::BlobSource& source) = 0;

  // Whether a blob is there, as far as a cheap check can tell.
  virtual bool still_has(const image::Descriptor& blob) = 0;
  // Reads a whole blob, and returns false if the blob is missing or does not match its digest.
  virtual bool verify(const image::Descriptor& blob) = 0;
  // Reports that a blob could not be read, or did not match its digest.
  // The next put_blob() of the blob then does not trust the stored copy.
  virtual void mark_damaged(const Digest& blob) = 0;

  // Reports that the build has used an entry, so that pruning (cache/prune.hpp) keeps the entry longer.
  virtual void note_use(const Digest& name) = 0;
  // Writes the uses that note_use() has only collected.
  virtual void save_uses() {}

  // The results of compiles in the same cache. Touches neither the disk nor the network.
  // This Storage must outlive the returned object.
  virtual std::unique_ptr<CompileStorage> open_compiles(store::Store& store, DamageHandler on_damage) = 0;
  // Likewise for the bulletin board of a team of jobs.
  virtual std::unique_ptr<BulletinBoard> open_board(const Digest& team) = 0;
};

// Touches neither the disk nor the network. `index` is the database of the local store.
std::shared_ptr<Storage> open_storage(const Location& location, registry::Registries& registries,
                                      store::Index& index);

}  // namespace slipway::cache
