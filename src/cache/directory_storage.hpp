#pragma once

// A shared build cache in a directory, which may be on NFS. XX is the first two hex digits of a digest or of
// an entry's name.
//
//   slipway-cache-1/blobs/XX/DIGEST    a blob or a manifest
//   slipway-cache-1/entries/XX/NAME    a line with the digest of the entry's manifest
//   slipway-cache-1/compiles-1/        the results of compiles (store/compile_directory.hpp)
//   slipway-cache-1/boards-1/TEAM/     the bulletins of jobs that build one stage (cache/directory_board.hpp)
//
// The modification time of an entry's file is the time of the entry's last use.
// Files and directories get the writer's umask, so the umask decides who else may write to the cache.

#include <limits>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "cache/storage.hpp"

namespace slipway::cache {

class DirectoryStorage final : public Storage {
 public:
  explicit DirectoryStorage(const fs::path& directory) : root_(directory / "slipway-cache-1") {}

  size_t pack_limit() const override { return std::numeric_limits<size_t>::max(); }
  std::optional<std::string> find_manifest(const Digest& name) override;
  void put_manifest(const Digest& name, const std::string& manifest) override;
  bool put_blob(const image::Descriptor& blob, image::BlobSource& source) override;
  std::unique_ptr<Reader> open(const image::Descriptor& blob) override;
  bool still_has(const image::Descriptor& blob) override;
  bool verify(const image::Descriptor& blob) override;
  void mark_damaged(const Digest& blob) override;
  void note_use(const Digest& name) override;
  std::unique_ptr<CompileStorage> open_compiles(store::Store& store, DamageHandler on_damage) override;
  std::unique_ptr<BulletinBoard> open_board(const Digest& team) override;

  fs::path blobs_directory() const { return root_ / "blobs"; }
  fs::path entries_directory() const { return root_ / "entries"; }
  fs::path boards_directory() const { return root_ / "boards-1"; }
  store::CompileDirectory compiles() const { return store::CompileDirectory(root_ / "compiles-1"); }
  fs::path blob_path(const Digest& digest) const { return blobs_directory() / sharded_name(digest); }
  fs::path entry_path(const Digest& name) const { return entries_directory() / sharded_name(name); }

 private:
  static std::string sharded_name(const Digest& digest) { return digest.hex().insert(2, "/"); }
  bool clear_damage_mark(const Digest& blob);

  fs::path root_;
  std::mutex mutex_;  // guards `damaged_blobs_`
  std::set<Digest> damaged_blobs_;
};

}  // namespace slipway::cache
