// Writes, and reuses, the overlayfs lower directories from which a build step's root file system is mounted.
// A "snapshot" is that file system after a step: a base image plus a chain of steps, each with a "diff" of
// the files that it changed. The directories are in the store, Slipway's local data directory.
//
// A snapshot is mounted from up to three kinds of lower directory. From top to bottom, they are:
//
//   - a directory for each recent step
//   - a single directory for all older steps, if the chain is long
//   - a single directory for the base image

#include "store/lower_directories.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "base/error.hpp"
#include "store/scratch.hpp"

namespace slipway::store {
namespace {

// An overlay takes at most 500 lower directories, its mount options must fit in a page, and each directory
// slows every lookup that misses. So each time a chain grows by this many steps, all its steps so far are
// merged into a single directory.
constexpr size_t kStepsPerMerge = 64;

// Clusters purge old files from their nodes' scratch disks, and nothing would notice that a lower directory
// had lost files.
// So on a scratch disk the names of directories change at this interval, and the directories are rewritten.
constexpr int64_t kDirectoryLifetimeOnScratch = kNanosecondsPerSecond * 3 * 24 * 3600;

// How many hex digits of an id go into a directory's name. Short names leave room in the mount options.
constexpr size_t kDirectoryIdLength = 32;

// Estimating a directory's size from its tree saves walking the directory.
uint64_t estimate_disk_usage(const image::Node& node, LargeFiles large_files) {
  constexpr uint64_t kBlockSize = 4 * kKiB;
  const bool is_stub = large_files == LargeFiles::Stubs && node.info.size >= ContentStore::kLargeSize;
  uint64_t blocks = 1;
  if (!is_stub && !node.is_directory()) blocks = (node.info.size + kBlockSize - 1) / kBlockSize;

  uint64_t bytes = blocks * kBlockSize;
  for (const auto& [name, child] : node.children) bytes += estimate_disk_usage(*child, large_files);
  return bytes;
}

}  // namespace

LowerDirectories::LowerDirectories(Store& store, LargeFiles large_files)
    : store_(store), large_files_(large_files) {
  create_private_directory(store.local() / kTreesDirectory);
}

std::vector<fs::path> LowerDirectories::of_snapshot(const SnapshotPtr& snapshot) {
  // chain[0] is the base image, and chain[i] is the snapshot after step i.
  const std::vector<SnapshotPtr> chain = chain_of(snapshot);
  const Snapshot& base = *chain.front();
  const size_t step_count = chain.size() - 1;
  const size_t merged_steps = step_count - step_count % kStepsPerMerge;

  std::vector<fs::path> directories;
  for (size_t i = step_count; i > merged_steps; --i) {
    const DiffRef& diff = chain[i]->step().diff;
    if (diff.empty) continue;

    // Two steps may have the same diff, and an overlay refuses to take a directory twice.
    // The lower occurrence can be left out, since the higher occurrence hides all of its files.
    fs::path directory = of_diff(diff);
    const bool is_listed = std::ranges::find(directories, directory) != directories.end();
    if (!is_listed) directories.push_back(std::move(directory));
  }

  if (merged_steps > 0) {
    const Snapshot& last_merged = *chain[merged_steps];
    const auto merged_diff = [&] { return image::diff_trees(base.tree(store_), last_merged.tree(store_)); };
    directories.push_back(find_or_write(last_merged.id(), merged_diff));
  }

  // The base image's layers are flattened. A layer may lack its parent directories, or have hard links to
  // the files of another layer.
  directories.push_back(find_or_write(base.id(), [&] { return base.tree(store_); }));
  return directories;
}

fs::path LowerDirectories::of_diff(const DiffRef& diff) {
  return find_or_write(diff.encoded_digest, [&] { return store_.diffs().load(diff); });
}

fs::path LowerDirectories::find_or_write(const Digest& id, const std::function<image::NodePtr()>& load_tree) {
  return ready_directories_[id].get([&] {
    const std::string name = directory_name(id);
    fs::path directory = fs::path(kTreesDirectory) / name;

    const image::NodePtr tree = load_tree();
    store_.contents().gather(*tree);
    // A "stub" is a sparse file that redirects the overlay to the file's content in the store.
    // The kernel follows a stub without any check, and would not notice that the content is damaged.
    if (large_files_ == LargeFiles::Stubs) store_.contents().require_objects(*tree);

    const bool is_complete =
        store_.index().has(RecordKind::Directory, name) && fs::exists(store_.local() / directory);
    if (!is_complete) write(name, tree);
    return directory;
  });
}

// The first letter says whether the directory has stubs or copies of large files.
std::string LowerDirectories::directory_name(const Digest& id) const {
  std::string name = large_files_ == LargeFiles::Stubs ? "s" : "c";
  name += id.hex().substr(0, kDirectoryIdLength);
  if (is_on_scratch(store_.local())) name += "-" + std::to_string(now() / kDirectoryLifetimeOnScratch);
  return name;
}

// The directory is written under a temporary name, renamed into place, and only then recorded in the index.
void LowerDirectories::write(const std::string& name, const image::NodePtr& tree) {
  const TempDir scratch = store_.scratch();
  const fs::path temporary = scratch.path() / "new";
  create_private_directory(temporary);
  write_lower_directory(tree, temporary, store_, large_files_);

  const Fd trees_lock = Fd::open(store_.local() / kTreesDirectory, O_RDONLY | O_DIRECTORY);
  trees_lock.lock(LOCK_EX);

  const fs::path destination = store_.local() / kTreesDirectory / name;
  if (fs::exists(destination)) {
    // Another process has written the directory meanwhile, and may have it mounted.
    if (store_.index().has(RecordKind::Directory, name)) return;
    // A directory without a record may have lost data in a power cut.
    fs::rename(destination, scratch.path() / "old");
  }

  // An old record is erased, so that the new record counts as not yet synced, and a reboot drops it together
  // with any files that were lost (see store/index.hpp).
  store_.index().erase(RecordKind::Directory, name);
  fs::rename(temporary, destination);
  store_.index().put(RecordKind::Directory, name, std::to_string(estimate_disk_usage(*tree, large_files_)));
}

}  // namespace slipway::store
