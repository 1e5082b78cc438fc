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

#include "cache/location.hpp"
#include "registry/registries.hpp"

namespace slipway::cache {

// Thread-safe. open() does not verify a blob: the caller must check the digest.
class Storage : public image::BlobSource {
 public:
  // Returns the JSON of an entry's manifest, verified against its digest, or nullopt if there is no entry.
  virtual std::optional<std::string> find_manifest(const Digest& name) = 0;
  // Creates or replaces an entry.
  virtual void put_manifest(const Digest& name, const std::string& manifest) = 0;

  // Copies a blob from `source`. Reads `source` only if the storage lacks the blob.
  virtual void put_blob(const image::Descriptor& blob, image::BlobSource& source) = 0;

  // Whether a blob that a manifest lists is still there.
  // A registry keeps every such blob, but anyone can delete a file from a directory.
  virtual bool still_has(const image::Descriptor& /*blob*/) { return true; }
  // Reports that a blob could not be read, or did not match its digest.
  // The next put_blob() of the blob then overwrites it, if the storage allows that.
  virtual void mark_damaged(const Digest& /*blob*/) {}
};

// Touches neither the disk nor the network.
std::shared_ptr<Storage> open_storage(const Location& location, registry::Registries& registries);

}  // namespace slipway::cache
