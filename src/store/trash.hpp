#pragma once

// Removes the directories of finished steps in the background.
//
// Removing a step's files can take longer than the step did, so a build does not wait for the removal.
// Files that are left when the build ends stay in trash/. The next build that runs a step removes them, and
// so does gc.

#include <future>
#include <mutex>
#include <stop_token>

#include "base/parallel.hpp"
#include "store/store.hpp"

namespace slipway::store {

// Thread-safe. Several processes may empty the same trash.
class Trash {
 public:
  explicit Trash(Store& store) : directory_(store.local() / kTrashDirectory) {}
  Trash(const Trash&) = delete;
  Trash& operator=(const Trash&) = delete;
  // Waits briefly for the removal, and then stops it. If the disk is low on space, lets the removal finish.
  ~Trash();

  // Moves `directory` into the trash, and starts emptying the trash.
  void add(const TempDir& directory);
  // If the disk is low on space, waits until the trash is empty. Call this before writing much data.
  void wait_if_disk_is_low();

 private:
  void empty();

  fs::path directory_;
  std::stop_source stop_;
  std::mutex mutex_;
  std::future<void> last_removal_;
  ThreadPool background_thread_{1};
};

}  // namespace slipway::store
