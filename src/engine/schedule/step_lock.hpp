#pragma once

// Lets builds that share a store (Slipway's local cache directory) run each step only once.
//
// A build holds the lock of a step's cache key while it runs the step. Another build that needs the same step
// waits for the lock, and then finds the result in the store. If the first build has failed or was killed,
// the second build finds no result, and runs the step itself.
//
// Builds cannot deadlock: a stage takes a lock only when all the inputs of its step are ready, and takes no
// second lock while it holds the first.

#include <sys/types.h>

#include <functional>
#include <string_view>

#include "base/digest.hpp"
#include "base/fd.hpp"
#include "store/store.hpp"

namespace slipway::engine {

// Opens the file that holds the locks of all steps. A process must have the file open only once, because
// closing any descriptor of the file releases all the process's locks.
Fd open_step_lock_file(const store::Store& store);

// Excludes other processes, but not the other threads of this process. The destructor releases the lock.
class StepLock {
 public:
  // Does not take the lock yet. `lock_file` must outlive this object.
  StepLock(const Fd& lock_file, const Digest& key);
  StepLock(const StepLock&) = delete;
  StepLock& operator=(const StepLock&) = delete;
  ~StepLock();

  // Returns false if another process holds the lock.
  bool try_acquire();
  // Says through `print` that it waits, if it has to. Throws when interrupted.
  void acquire(const std::function<void(std::string_view)>& print);

 private:
  const Fd& lock_file_;
  off_t offset_;
};

}  // namespace slipway::engine
