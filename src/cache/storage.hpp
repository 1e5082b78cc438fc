// A shared cache is blobs, named by digest, and OCI manifests, found by a name of ours. Both appear whole or
// not at all, and blobs before the manifests that list them, so any number of writers need no lock.
#pragma once

#include "cache/location.hpp"
#include "registry/registries.hpp"

namespace slipway::cache {

// Safe across threads. Blobs that are read are for the reader to verify.
class Storage : public image::BlobSource {
 public:
  // Verified.
  virtual std::optional<std::string> find(const Digest& name) = 0;
  virtual void put(const Digest& name, const std::string& manifest) = 0;
  // Reads `source` only if the blob is not there.
  virtual void put_blob(const image::Descriptor& blob, image::BlobSource& source) = 0;
  // Of a blob that a manifest lists. A registry keeps all such.
  virtual bool still_has(const image::Descriptor& /*blob*/) { return true; }
  // It did not match its digest, so it is to be written again.
  virtual void distrust(const Digest& /*blob*/) {}
};

std::shared_ptr<Storage> open_storage(const Location& location, registry::Registries& registries);

}  // namespace slipway::cache
