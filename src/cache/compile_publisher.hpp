#pragma once

// Copies the results of compiles from the store to one shared cache, on a thread of its own.
// Only the ids of results are queued, so a slow cache costs no memory, and delays no compiler.

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "base/interrupt.hpp"
#include "cache/compile_storage.hpp"
#include "store/compile_directory.hpp"

namespace slipway::cache {

// A new result exists nowhere else, and so is published before the hits, which a cache probably has already.
enum class CompileOrigin { NewResult, Hit };

// Thread-safe.
class CompilePublisher {
 public:
  using FailureHandler = std::function<void(const std::exception&)>;

  // `stop` interrupts the uploads. The first failure ends all publishing, and is passed to `on_failure`,
  // which must not throw.
  CompilePublisher(const store::CompileDirectory& source, CompileStorage& destination, const StopSource& stop,
                   FailureHandler on_failure);
  // Drops what is still queued.
  ~CompilePublisher();

  // The first call starts the thread.
  void publish(const store::CompileId& id, CompileOrigin origin);
  // The future is ready when the results so far are in the cache, or have been dropped.
  // Returns nullopt if nothing was queued since the last call, or if publishing has ended.
  std::optional<std::future<void>> flush();

 private:
  void run();
  void work_until_closed(std::unique_lock<std::mutex>& lock);
  void copy_to_destination(const store::CompileId& id);

  const store::CompileDirectory& source_;
  CompileStorage& destination_;
  const StopSource& stop_;
  FailureHandler on_failure_;

  std::mutex mutex_;  // guards the members below
  std::condition_variable changed_;
  std::deque<store::CompileId> new_results_;
  std::deque<store::CompileId> hits_;
  std::deque<std::promise<void>> flush_requests_;
  bool needs_flush_ = false;
  bool is_closed_ = false;
  std::thread thread_;
};

}  // namespace slipway::cache
