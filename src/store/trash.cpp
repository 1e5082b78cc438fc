// Deletes the directories of finished build steps in the background. Each directory is renamed into a trash
// directory, which several threads then empty.

#include "store/trash.hpp"

#include <chrono>
#include <vector>

#include "base/error.hpp"
#include "base/interrupt.hpp"

namespace slipway::store {
namespace {

// Removing a file mostly waits for the disk, so the number of threads does not depend on the cores.
constexpr unsigned kRemovalThreads = 16;
// How many levels of a tree are searched for enough subdirectories to keep the threads busy.
constexpr int kDeepestSearch = 10;
// How long the end of a build waits for the removal.
constexpr std::chrono::milliseconds kRemovalGracePeriod(300);
// With less free space than this, the end of a build waits until the trash is empty.
constexpr uint64_t kLowFreeSpace = 8 * kGiB;

// Skips what cannot be read, which the removal of the whole tree handles later.
std::vector<fs::path> subdirectories_of(const std::vector<fs::path>& parents) {
  std::vector<fs::path> subdirectories;
  std::error_code ignored;
  for (const fs::path& parent : parents) {
    for (const fs::directory_entry& entry : fs::directory_iterator(parent, ignored)) {
      if (!entry.is_symlink(ignored) && entry.is_directory(ignored)) subdirectories.push_back(entry.path());
    }
  }
  return subdirectories;
}

void try_remove_tree(const fs::path& path, const std::stop_token& stop) {
  try {
    remove_tree(path, stop);
  } catch (const Error&) {
    // The parent directory is already gone, or stays read-only until the parent itself is removed.
  }
}

void remove_tree_in_parallel(const fs::path& root, const std::stop_token& stop) {
  // Descend to the first level that has a subtree for each thread.
  std::vector<fs::path> subtrees{root};
  for (int depth = 0; depth < kDeepestSearch && subtrees.size() < kRemovalThreads; ++depth) {
    subtrees = subdirectories_of(subtrees);
  }

  const auto remove_subtree = [&](size_t i) { try_remove_tree(subtrees[i], stop); };
  parallel_for(subtrees.size(), remove_subtree, kRemovalThreads);
  try_remove_tree(root, stop);
}

}  // namespace

Trash::~Trash() {
  wait_if_disk_is_low();
  if (last_removal_.valid()) last_removal_.wait_for(kRemovalGracePeriod);
  stop_.request_stop();
}

void Trash::wait_if_disk_is_low() {
  const std::lock_guard lock(mutex_);
  if (!last_removal_.valid() || interrupted()) return;
  if (free_space(directory_) < kLowFreeSpace) last_removal_.wait();
}

void Trash::add(const TempDir& directory) {
  // These two calls can fail on a full disk. The TempDir's destructor then removes the directory.
  std::error_code ignored;
  fs::create_directory(directory_, ignored);
  fs::rename(directory.path(), directory_ / directory.path().filename(), ignored);

  const std::lock_guard lock(mutex_);
  last_removal_ = background_thread_.submit([this] { empty(); });
}

void Trash::empty() {
  for (const std::string& name : list_directory_if_exists(directory_)) {
    remove_tree_in_parallel(directory_ / name, stop_.get_token());
  }
}

}  // namespace slipway::store
