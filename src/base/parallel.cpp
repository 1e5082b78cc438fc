// Spreads work over threads: a parallel loop that stops at the first exception, and a fixed-size thread pool.

#include "base/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>

#include "base/interrupt.hpp"

namespace slipway {

unsigned usable_cores() {
  // A batch scheduler or a container may restrict this process to fewer cores than the machine has.
  cpu_set_t affinity;
  if (::sched_getaffinity(0, sizeof affinity, &affinity) == 0) return CPU_COUNT(&affinity);
  return std::max(1U, std::thread::hardware_concurrency());
}

void parallel_for(size_t count, const std::function<void(size_t)>& work, unsigned threads) {
  std::atomic<size_t> next_index{0};
  std::atomic<bool> has_failed{false};
  std::exception_ptr first_failure;
  const StopSource* const callers_stop_source = StopScope::current();

  // Each thread claims one index at a time, so a slow item does not hold up the others.
  const auto run_items = [&] {
    const StopScope stop_scope(callers_stop_source);
    try {
      while (true) {
        const size_t index = next_index++;
        if (index >= count || has_failed) return;
        throw_if_interrupted();
        work(index);
      }
    } catch (...) {
      const bool is_first_failure = !has_failed.exchange(true);
      if (is_first_failure) first_failure = std::current_exception();
    }
  };

  const size_t thread_count = std::min<size_t>(threads, count);
  std::vector<std::jthread> helpers;
  for (size_t i = 1; i < thread_count; ++i) helpers.emplace_back(run_items);
  run_items();
  for (std::jthread& helper : helpers) helper.join();

  if (first_failure) std::rethrow_exception(first_failure);
}

ThreadPool::ThreadPool(unsigned threads) {
  for (unsigned i = 0; i < threads; ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) { run_worker(stop); });
  }
}

void ThreadPool::enqueue(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  task_added_.notify_one();
}

// The destructor of the worker's std::jthread requests the stop.
void ThreadPool::run_worker(const std::stop_token& stop) {
  while (true) {
    std::unique_lock lock(mutex_);
    task_added_.wait(lock, stop, [this] { return !tasks_.empty(); });
    if (stop.stop_requested()) return;

    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace slipway
