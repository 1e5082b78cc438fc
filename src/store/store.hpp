#pragma once

// The store has two halves. docs/store.md gives the layout.
//
//   shared   blobs and image names: immutable files and atomic renames, with no lock, so NFS will do
//   local    the index, file contents, mountable directories and caches: needs a local disk

#include <memory>

#include "base/files.hpp"
#include "base/owners.hpp"
#include "store/blobs.hpp"
#include "store/contents.hpp"
#include "store/diffs.hpp"
#include "store/index.hpp"
#include "store/tags.hpp"

namespace slipway::store {

// Directories of Store::local(), and what each has a directory for.
constexpr const char* kBuildsDirectory = "builds";  // each build, by its number
constexpr const char* kCachesDirectory = "caches";  // each cache mount
constexpr const char* kStepsDirectory = "steps";    // each RUN that is running, or has left its files
constexpr const char* kTrashDirectory = "trash";    // each finished RUN whose files are not removed yet
constexpr const char* kTreesDirectory = "trees";    // each lower directory of an overlay
constexpr const char* kWorkDirectory = "work";      // each running command

// $SLIPWAY_STORE, else slipway under $XDG_CACHE_HOME or ~/.cache.
fs::path default_store_path();

class Store {
 public:
  // Creates the store if it is missing, and sweeps what dead processes left in it.
  explicit Store(const fs::path& root);

  BlobStore& blobs() { return *blobs_; }
  // For images whose blobs are here.
  std::shared_ptr<image::BlobSource> blob_source() { return blobs_; }
  Lease& lease() { return lease_; }
  TagStore& tags() { return tags_; }
  Index& index() { return index_; }
  ContentStore& contents() { return contents_; }
  DiffStore& diffs() { return diffs_; }
  const EmulatedOwners& owners() const { return owners_; }

  const fs::path& root() const { return root_; }
  const fs::path& local() const { return local_; }
  // Whether the local half lies elsewhere, so that other hosts may be using the shared one.
  bool is_split() const { return local_.parent_path() != root_; }
  // A directory on the local half's file system. If this process is killed, the next one removes it.
  TempDir scratch() const { return TempDir(work_.path()); }

 private:
  fs::path root_;
  fs::path local_;
  Fd work_lock_;
  TempDir work_;
  Lease lease_;
  std::shared_ptr<BlobStore> blobs_;
  TagStore tags_;
  Index index_;
  ContentStore contents_;
  DiffStore diffs_;
  EmulatedOwners owners_{local_ / "owners"};
};

}  // namespace slipway::store
