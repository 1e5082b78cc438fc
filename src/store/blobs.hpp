#pragma once

// Manifests, configs and compressed layers, a file each, named by digest. Safe across threads and hosts.
//
// Outputs hard-link these files, so a user can change one by accident. Each is therefore sealed: read-only,
// with a fixed modification time that any write disturbs. One whose seal is broken is hashed again before it
// is trusted, and dropped if it is bad.

#include <memory>
#include <optional>
#include <string_view>

#include "base/direct_io.hpp"
#include "image/image.hpp"
#include "store/lease.hpp"

namespace slipway::store {

class BlobStore final : public image::BlobSource {
 public:
  BlobStore(const fs::path& directory, Lease& lease);

  bool has(const image::Descriptor& blob);
  // Unset if there is no such blob.
  std::optional<uint64_t> size_of(const Digest& digest);

  // What is added is on the disk when the call returns.
  Digest put(std::string_view data);
  // Does nothing if the blob is here. A wrong size or digest is an error, and leaves nothing.
  void copy_from(image::BlobSource& source, const image::Descriptor& blob);

  std::unique_ptr<Reader> open(const image::Descriptor& blob) override;
  std::optional<fs::path> trusted_file(const image::Descriptor& blob) override;
  // Hashes it whatever its seal says, and removes it if it is bad.
  bool verify(const Digest& digest);

  const fs::path& directory() const { return directory_; }
  // Where the blob would be. Nothing is checked.
  fs::path path_of(const Digest& digest) const { return directory_ / digest.hex(); }

 private:
  friend class BlobWriter;
  void publish(AtomicFile& file, const image::Descriptor& blob);

  fs::path directory_;
  Lease& lease_;
};

// A new blob, hashed as it is written. Without `commit` it leaves nothing.
class BlobWriter final : public Writer {
 public:
  explicit BlobWriter(BlobStore& blobs);

  void write(std::string_view data) override;
  uint64_t size() const { return size_; }
  // The digest and size.
  image::Descriptor commit();

 private:
  BlobStore& blobs_;
  BulkFile file_;
  Sha256 hash_;
  uint64_t size_ = 0;
};

}  // namespace slipway::store
