#include "store/lower_directories.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "store/scratch.hpp"

namespace slipway::store {
namespace {

// An overlay takes 500 lower directories, its options must fit a page, and each directory slows every lookup
// that misses. So whenever a chain grows by this many steps, all its steps so far become one directory.
constexpr size_t kStepsPerMerge = 64;
constexpr int64_t kScratchLife = kNanosecondsPerSecond * 3 * 24 * 3600;

// An estimate, which saves walking it.
uint64_t size_on_disk(const image::Node& node, LargeFiles large_files) {
  constexpr uint64_t kBlock = 4 * kKiB;
  const bool is_stub = large_files == LargeFiles::Stubs && node.info.size >= ContentStore::kLargeSize;
  uint64_t bytes = is_stub || node.is_directory() ? kBlock : (node.info.size + kBlock - 1) / kBlock * kBlock;
  for (const auto& child : node.children) bytes += size_on_disk(*child.second, large_files);
  return bytes;
}

}  // namespace

LowerDirectories::LowerDirectories(Store& store, LargeFiles large_files)
    : store_(store), large_files_(large_files) {
  create_private_directory(store.local() / kTreesDirectory);
}

std::vector<fs::path> LowerDirectories::of_snapshot(const SnapshotPtr& snapshot) {
  const std::vector<SnapshotPtr> chain = chain_of(snapshot);
  const SnapshotPtr& bottom = chain.front();
  const size_t merged = (chain.size() - 1) / kStepsPerMerge * kStepsPerMerge;

  std::vector<fs::path> directories;
  for (size_t i = chain.size() - 1; i > merged; --i) {
    if (chain[i]->step().diff.empty) continue;
    // An overlay refuses one directory twice, and the upper one hides all that the lower would show.
    fs::path directory = of_diff(chain[i]->step().diff);
    if (std::ranges::find(directories, directory) == directories.end())
      directories.push_back(std::move(directory));
  }
  if (merged > 0) {
    const SnapshotPtr& top = chain[merged];
    directories.push_back(
        get(top->id(), [&] { return image::diff_trees(bottom->tree(store_), top->tree(store_)); }));
  }
  // An image's layers are flattened, since they may lack parent directories and link to each other's files.
  directories.push_back(get(bottom->id(), [&] { return bottom->tree(store_); }));
  return directories;
}

fs::path LowerDirectories::of_diff(const DiffRef& diff) {
  return get(diff.manifest, [&] { return store_.diffs().load(diff); });
}

fs::path LowerDirectories::get(const Digest& id, const std::function<image::NodePtr()>& load) {
  return ready_[id].get([&] {
    std::string name = (large_files_ == LargeFiles::Stubs ? "s" : "c") + id.hex().substr(0, 32);
    // A scratch disk is swept of old files, and nothing would notice that a directory had lost some.
    if (is_on_scratch(store_.local())) name += "-" + std::to_string(now() / kScratchLife);
    fs::path directory = fs::path(kTreesDirectory) / name;
    const image::NodePtr diff = load();
    store_.contents().gather(*diff);
    if (large_files_ == LargeFiles::Stubs)
      store_.contents().require(*diff);  // the kernel would not notice damage
    if (!store_.index().has(RecordKind::Directory, name) || !fs::exists(store_.local() / directory))
      publish(name, diff);
    return directory;
  });
}

void LowerDirectories::publish(const std::string& name, const image::NodePtr& diff) {
  const TempDir scratch = store_.scratch();
  const fs::path written = scratch.path() / "new";
  create_private_directory(written);
  write_lower_directory(diff, written, store_, large_files_);

  const Fd trees = Fd::open(store_.local() / kTreesDirectory, O_RDONLY | O_DIRECTORY);
  trees.lock(LOCK_EX);
  const fs::path directory = store_.local() / kTreesDirectory / name;
  if (fs::exists(directory)) {
    if (store_.index().has(RecordKind::Directory, name))
      return;                                       // another process was quicker, and may be using it
    fs::rename(directory, scratch.path() / "old");  // it may have lost data in a power cut
  }
  store_.index().erase(RecordKind::Directory, name);
  fs::rename(written, directory);
  store_.index().put(RecordKind::Directory, name, std::to_string(size_on_disk(*diff, large_files_)));
}

}  // namespace slipway::store
