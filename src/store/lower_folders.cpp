#include "store/lower_folders.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "store/scratch.hpp"

namespace slipway::store {
namespace {

// An overlay takes 500 lower folders, its options must fit a page, and each folder slows every lookup that
// misses. So whenever a chain grows by this many steps, all its steps so far become one folder.
constexpr size_t kStepsPerMerge = 64;
constexpr int64_t kScratchLife = kNanosecondsPerSecond * 3 * 24 * 3600;

// An estimate, which saves walking it.
uint64_t size_on_disk(const image::Node& node, LargeFiles large_files) {
  constexpr uint64_t kBlock = 4 * kKiB;
  const bool is_stub = large_files == LargeFiles::Stubs && node.info.size >= Contents::kLargeSize;
  uint64_t bytes = is_stub || node.is_folder() ? kBlock : (node.info.size + kBlock - 1) / kBlock * kBlock;
  for (const auto& child : node.children) bytes += size_on_disk(*child.second, large_files);
  return bytes;
}

}  // namespace

LowerFolders::LowerFolders(Store& store, LargeFiles large_files) : store_(store), large_files_(large_files) {
  create_private_folder(store.local() / kTreesFolder);
}

std::vector<fs::path> LowerFolders::of_snapshot(const SnapshotPtr& snapshot) {
  const std::vector<SnapshotPtr> chain = chain_of(snapshot);
  const SnapshotPtr& bottom = chain.front();
  const size_t merged = (chain.size() - 1) / kStepsPerMerge * kStepsPerMerge;

  std::vector<fs::path> folders;
  for (size_t i = chain.size() - 1; i > merged; --i) {
    if (chain[i]->step().diff.empty) continue;
    // An overlay refuses one folder twice, and the upper one hides all that the lower would show.
    fs::path folder = of_diff(chain[i]->step().diff);
    if (std::ranges::find(folders, folder) == folders.end()) folders.push_back(std::move(folder));
  }
  if (merged > 0) {
    const SnapshotPtr& top = chain[merged];
    folders.push_back(
        get(top->id(), [&] { return image::diff_trees(bottom->tree(store_), top->tree(store_)); }));
  }
  // An image's layers are flattened, since they may lack parent folders and link to each other's files.
  folders.push_back(get(bottom->id(), [&] { return bottom->tree(store_); }));
  return folders;
}

fs::path LowerFolders::of_diff(const DiffRef& diff) {
  return get(diff.manifest, [&] { return store_.diffs().load(diff); });
}

fs::path LowerFolders::get(const Digest& id, const std::function<image::NodePtr()>& load) {
  return ready_[id].get([&] {
    std::string name = (large_files_ == LargeFiles::Stubs ? "s" : "c") + id.hex().substr(0, 32);
    // A scratch disk is swept of old files, and nothing would notice that a folder had lost some.
    if (is_on_scratch(store_.local())) name += "-" + std::to_string(now() / kScratchLife);
    fs::path folder = fs::path(kTreesFolder) / name;
    const image::NodePtr diff = load();
    store_.contents().gather(*diff);
    if (large_files_ == LargeFiles::Stubs)
      store_.contents().require(*diff);  // the kernel would not notice damage
    if (!store_.index().has(Kind::Folder, name) || !fs::exists(store_.local() / folder)) publish(name, diff);
    return folder;
  });
}

void LowerFolders::publish(const std::string& name, const image::NodePtr& diff) {
  const TempDir scratch = store_.scratch();
  const fs::path written = scratch.path() / "new";
  create_private_folder(written);
  write_lower_folder(diff, written, store_, large_files_);

  const Fd trees = Fd::open(store_.local() / kTreesFolder, O_RDONLY | O_DIRECTORY);
  trees.lock(LOCK_EX);
  const fs::path folder = store_.local() / kTreesFolder / name;
  if (fs::exists(folder)) {
    if (store_.index().has(Kind::Folder, name)) return;  // another process was quicker, and may be using it
    fs::rename(folder, scratch.path() / "old");          // it may have lost data in a power cut
  }
  store_.index().erase(Kind::Folder, name);
  fs::rename(written, folder);
  store_.index().put(Kind::Folder, name, std::to_string(size_on_disk(*diff, large_files_)));
}

}  // namespace slipway::store
