#pragma once

// Running work on several threads: a parallel loop and a thread pool.

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace slipway {

// The number of cores in this process's CPU affinity mask.
unsigned usable_cores();

// Calls `work` for each index from 0 to count - 1, on up to `threads` threads including the calling thread.
// After an exception no further call starts. The first exception is rethrown when the running calls end.
// An interruption of the calling thread also stops the other threads.
void parallel_for(size_t count, const std::function<void(size_t)>& work, unsigned threads = usable_cores());

// Starts tasks in the order of submission, on a fixed number of threads. Thread-safe.
// A task must not wait for another task of the same pool, because that can deadlock.
// The destructor waits for the running tasks, and discards the tasks that have not started.
class ThreadPool {
 public:
  explicit ThreadPool(unsigned threads = usable_cores());

  // Returns a std::future for the result or the exception of `function`.
  template <class Function>
  auto submit(Function function) {
    // std::function must be copyable and a packaged_task is not, so the task is held by a shared_ptr.
    using Result = decltype(function());
    auto task = std::make_shared<std::packaged_task<Result()>>(std::move(function));
    std::future<Result> future = task->get_future();
    enqueue([task] { (*task)(); });
    return future;
  }

  // The number of threads.
  size_t size() const { return threads_.size(); }

 private:
  void enqueue(std::function<void()> task);
  void run_worker(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any task_added_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::jthread> threads_;  // declared last, so the threads end before the queue is destroyed
};

}  // namespace slipway
