#include "store/trash.hpp"

#include "base/interrupt.hpp"

namespace slipway::store {
namespace {

// Removing a file mostly waits for the disk, so many directories are emptied at once.
void remove_side_by_side(const fs::path& top, const std::stop_token& stop) {
  constexpr unsigned kThreads = 16;
  constexpr int kDeepest = 10;
  std::vector<fs::path> directories{top};
  std::error_code left_for_later;
  for (int depth = 0; depth < kDeepest && directories.size() < kThreads; ++depth) {
    for (const fs::path& directory : std::exchange(directories, {})) {
      for (const fs::directory_entry& entry : fs::directory_iterator(directory, left_for_later)) {
        if (!entry.is_symlink(left_for_later) && entry.is_directory(left_for_later))
          directories.push_back(entry.path());
      }
    }
  }
  const auto remove = [&](const fs::path& path) {
    try {
      remove_tree(path, stop);
    } catch (const Error&) {
      // The directory above is gone, or is read-only until its own turn comes.
    }
  };
  parallel_for(
      directories.size(), [&](size_t i) { remove(directories[i]); }, kThreads);
  remove(top);
}

}  // namespace

Trash::~Trash() {
  if (last_.valid() && free_space(directory_) < 8 * kGiB && !interrupted()) last_.wait();
  if (last_.valid()) last_.wait_for(std::chrono::milliseconds(300));
  stop_.request_stop();
}

void Trash::add(const TempDir& directory) {
  // On a full disk there may be no room for these, and then the directory's owner removes it.
  std::error_code failure;
  fs::create_directory(directory_, failure);
  fs::rename(directory.path(), directory_ / directory.path().filename(), failure);
  const std::lock_guard lock(mutex_);
  last_ = remover_.submit([this] {
    for (const std::string& name : names_in(directory_))
      remove_side_by_side(directory_ / name, stop_.get_token());
  });
}

}  // namespace slipway::store
