#pragma once

// The store: the directory in which Slipway keeps images and its build cache. docs/store.md gives the layout.
//
// The store has two halves.
//   - The shared half has blobs and image names. It needs only immutable files and atomic renames, and no
//     locks, so it can be on NFS.
//   - The local half has the index (an SQLite database), file content, overlay directories and cache mounts.
//     It needs a local disk, and is placed outside the store's directory if necessary (store/scratch.hpp).

#include <memory>

#include "base/files.hpp"
#include "base/owners.hpp"
#include "store/blob_retention.hpp"
#include "store/blobs.hpp"
#include "store/cache_mount_guard.hpp"
#include "store/compile_directory.hpp"
#include "store/contents.hpp"
#include "store/diffs.hpp"
#include "store/index.hpp"
#include "store/reserve.hpp"
#include "store/tags.hpp"

namespace slipway::store {

// Directories in Store::local(). Each comment says what has a subdirectory there.
constexpr const char* kBuildsDirectory = "builds";  // each build's log, by the build's number
constexpr const char* kCachesDirectory = "caches";  // each cache mount
constexpr const char* kStepsDirectory = "steps";    // each RUN that is running, or that has failed
constexpr const char* kTrashDirectory = "trash";    // each finished RUN whose files are not removed yet
constexpr const char* kTreesDirectory = "trees";    // each lower directory of an overlay
constexpr const char* kWorkDirectory = "work";      // each running Slipway process

// The results of compiles, in Store::local(). The name ends with the version of their format.
constexpr const char* kCompilesDirectory = "compiles-1";

// The SQLite database in Store::local().
constexpr const char* kIndexFile = "index.db";

// The space and the inodes in Store::local() that are given up when the disk is full.
constexpr const char* kReserveFile = "reserve";
constexpr const char* kReservedInodesDirectory = "reserved-inodes";

// $SLIPWAY_STORE, or else "slipway" in $XDG_CACHE_HOME or in ~/.cache.
fs::path default_store_path();

// An open store. Several processes may have the same store open.
class Store {
 public:
  // Creates the store if it is missing. Removes the work directories that dead processes left behind.
  explicit Store(const fs::path& root, Purpose purpose = Purpose::General);

  BlobStore& blobs() { return *blobs_; }
  // The same object as blobs(), for the `blobs` member of a stored image.
  std::shared_ptr<image::BlobSource> blob_source() { return blobs_; }
  BlobRetention& blob_retention() { return blob_retention_; }
  Lease& lease() { return lease_; }
  TagStore& tags() { return tags_; }
  Index& index() { return index_; }
  ContentStore& contents() { return contents_; }
  DiffStore& diffs() { return diffs_; }
  const CompileDirectory& compiles() const { return compiles_; }
  const EmulatedOwners& owners() const { return owners_; }
  CacheMountGuard& cache_mount_guard() { return cache_mount_guard_; }

  // The directories of the shared half and of the local half.
  const fs::path& root() const { return root_; }
  const fs::path& local() const { return local_; }
  // Whether the local half is outside root(). Other hosts may then be using the shared half.
  bool is_split() const { return local_.parent_path() != root_; }

  // Creates a temporary directory on the file system of the local half.
  // If this process is killed, the next process that opens the store removes the directory.
  TempDir scratch() const { return TempDir(work_directory_.path()); }

  // Makes this process's records survive a reboot. Call when a command has finished its work.
  // Flushes the file system, unless that would wait for much content that a later command can verify.
  void persist();

  // Whether another running process has marked the item as in use (store/lease.hpp).
  bool is_pinned_by_another_process(const ItemId& item) const;

 private:
  fs::path root_;
  fs::path local_;
  Fd cleaner_lock_;
  Fd work_directory_lock_;  // declared first, so that the lock is held until the directory is removed
  TempDir work_directory_;
  Lease lease_;
  std::shared_ptr<BlobStore> blobs_;
  BlobRetention blob_retention_;
  TagStore tags_;
  Index index_;
  ContentStore contents_;
  DiffStore diffs_;
  CompileDirectory compiles_{local_ / kCompilesDirectory};
  EmulatedOwners owners_{local_ / "owners"};
  CacheMountGuard cache_mount_guard_{owners_};
};

}  // namespace slipway::store
