#pragma once

// Keeps OCI blobs (manifests, configs and compressed layers) in the store, Slipway's local data directory.
// Each blob is a file named by its digest.
//
// A build's outputs (-o) may be hard links to these files, so a user can change a blob by accident. Each file
// is therefore "sealed": it is read-only, and its modification time is exactly a midnight, which any write
// changes. A blob whose seal is broken is hashed again before use, and is removed if the digest is wrong.

#include <memory>
#include <optional>
#include <string_view>

#include "base/direct_io.hpp"
#include "image/image.hpp"
#include "store/lease.hpp"

namespace slipway::store {

// Thread-safe. Several processes, on several hosts, may share the directory.
// A blob that is looked up or added is pinned (marked as in use), so gc leaves the blob alone while this
// process lives.
class BlobStore final : public image::BlobSource {
 public:
  BlobStore(const fs::path& directory, Lease& lease);

  // Whether the store has an intact blob with this digest and size.
  bool has(const image::Descriptor& blob);
  // Returns nullopt if the store has no intact blob with this digest.
  std::optional<uint64_t> size_of(const Digest& digest);

  // Adds a blob. The blob has been flushed to the disk when the call returns.
  Digest put(std::string_view data);
  // Adds a blob from `source`, unless the store has the blob already.
  // Throws, and adds nothing, if the size or the digest is wrong.
  void copy_from(image::BlobSource& source, const image::Descriptor& blob);

  // Throws ErrorKind::DamagedData if the blob is missing.
  std::unique_ptr<Reader> open(const image::Descriptor& blob) override;
  std::optional<fs::path> trusted_file(const image::Descriptor& blob) override;

  // Hashes the blob even if it is sealed. Returns false if the blob is missing, or if the digest is wrong, in
  // which case the blob is removed.
  bool verify(const Digest& digest);

  const fs::path& directory() const { return directory_; }
  // The path that a blob has or would have. Nothing is checked.
  fs::path path_of(const Digest& digest) const { return directory_ / digest.hex(); }

 private:
  friend class BlobWriter;
  void seal_and_commit(AtomicFile& file, const image::Descriptor& blob);

  fs::path directory_;
  Lease& lease_;
};

// Writes a blob whose digest is not known in advance. A writer that is never committed leaves no file.
class BlobWriter final : public Writer {
 public:
  explicit BlobWriter(BlobStore& blobs);

  void write(std::string_view data) override;
  // The number of bytes written so far.
  uint64_t size() const { return size_; }
  // The unfinished file, which lacks the latest few megabytes.
  const Fd& fd() const { return file_.fd(); }
  // Adds the blob to the store. Only the digest and the size of the result are set.
  image::Descriptor commit();

 private:
  BlobStore& blobs_;
  BulkFile file_;
  Sha256 hash_;
  uint64_t size_ = 0;
};

}  // namespace slipway::store
