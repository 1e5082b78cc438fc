// The queue and the thread that publish the results of compiles to one shared cache.

#include "cache/compile_publisher.hpp"

#include <utility>

namespace slipway::cache {

CompilePublisher::CompilePublisher(const store::CompileDirectory& source, CompileStorage& destination,
                                   const StopSource& stop, FailureHandler on_failure)
    : source_(source), destination_(destination), stop_(stop), on_failure_(std::move(on_failure)) {}

CompilePublisher::~CompilePublisher() {
  {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void CompilePublisher::publish(const store::CompileId& id, CompileOrigin origin) {
  const std::lock_guard lock(mutex_);
  if (is_closed_) return;
  if (!thread_.joinable()) thread_ = std::thread([this] { run(); });

  if (origin == CompileOrigin::NewResult) {
    new_results_.push_back(id);
  } else {
    hits_.push_back(id);
  }
  needs_flush_ = true;
  changed_.notify_one();
}

std::optional<std::future<void>> CompilePublisher::flush() {
  const std::lock_guard lock(mutex_);
  if (is_closed_ || !std::exchange(needs_flush_, false)) return std::nullopt;
  changed_.notify_one();
  return flush_requests_.emplace_back().get_future();
}

void CompilePublisher::run() {
  const StopScope stop_scope(&stop_);
  std::unique_lock lock(mutex_);
  try {
    work_until_closed(lock);
  } catch (const std::exception& exception) {
    if (lock) lock.unlock();
    if (!interrupted()) on_failure_(exception);
    lock.lock();
  }
  is_closed_ = true;
  for (std::promise<void>& request : flush_requests_) request.set_value();
}

// Releases `lock` while it uses the cache.
void CompilePublisher::work_until_closed(std::unique_lock<std::mutex>& lock) {
  while (!is_closed_) {
    const std::optional<CompileStorage::Clock::time_point> flush_time = destination_.flush_time();
    const bool is_queue_empty = new_results_.empty() && hits_.empty();
    const bool is_flush_awaited = is_queue_empty && !flush_requests_.empty();

    if (flush_time && (is_flush_awaited || CompileStorage::Clock::now() >= *flush_time)) {
      lock.unlock();
      destination_.flush();
      lock.lock();
    } else if (!is_queue_empty) {
      // A new result may correct a wrong result of the same id, and so is copied in any case.
      const bool is_new = !new_results_.empty();
      std::deque<store::CompileId>& queue = is_new ? new_results_ : hits_;
      const store::CompileId id = queue.front();
      queue.pop_front();
      lock.unlock();
      if (is_new || !destination_.renew(id)) copy_to_destination(id);
      lock.lock();
    } else if (is_flush_awaited) {
      flush_requests_.front().set_value();
      flush_requests_.pop_front();
    } else if (flush_time) {
      changed_.wait_until(lock, *flush_time);
    } else {
      changed_.wait(lock);
    }
  }
}

void CompilePublisher::copy_to_destination(const store::CompileId& id) {
  std::optional<store::EncodedCompile> result;
  try {
    result = source_.read(id);
  } catch (const Error&) {
    // The store's copy is damaged, which is not the shared cache's fault.
  }
  if (result) destination_.put(*result);
}

}  // namespace slipway::cache
