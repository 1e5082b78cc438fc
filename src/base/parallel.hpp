#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace slipway {

// The cores that this process may run on.
unsigned usable_cores();

// Calls `work` for 0 to count - 1 on up to `threads` threads, the caller's among them. After a failure no
// further item starts, and the first exception is thrown once the others have ended.
void parallel_for(size_t count, const std::function<void(size_t)>& work, unsigned threads = usable_cores());

// Runs tasks in the order given. A task must not wait for another task of its own pool.
// The destructor waits for those that have started, and drops the rest.
class ThreadPool {
 public:
  explicit ThreadPool(unsigned threads = usable_cores());

  template <class Function>
  auto submit(Function function) {
    auto task = std::make_shared<std::packaged_task<decltype(function())()>>(std::move(function));
    auto result = task->get_future();
    enqueue([task] { (*task)(); });
    return result;
  }

  size_t size() const { return threads_.size(); }

 private:
  void enqueue(std::function<void()> task);
  void serve(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any ready_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::jthread> threads_;
};

}  // namespace slipway
