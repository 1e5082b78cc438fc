// Removing a step's files can take longer than the step did, so no build waits for it. What is left when a
// build ends stays in trash/, for the next build that runs a step, or for gc.
#pragma once

#include <future>

#include "base/parallel.hpp"
#include "store/store.hpp"

namespace slipway::store {

// Safe across threads and processes.
class Trash {
 public:
  explicit Trash(Store& store) : directory_(store.local() / kTrashDirectory) {}
  Trash(const Trash&) = delete;
  Trash& operator=(const Trash&) = delete;
  // Gives the removal a moment, or all the time that it needs if the disk is short of room.
  ~Trash();

  void add(const TempDir& directory);

 private:
  fs::path directory_;
  std::stop_source stop_;
  std::mutex mutex_;
  std::future<void> last_;
  ThreadPool remover_{1};
};

}  // namespace slipway::store
