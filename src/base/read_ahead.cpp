#include "base/read_ahead.hpp"

#include "base/interrupt.hpp"
#include "base/units.hpp"

namespace slipway {

ReadAhead::ReadAhead(Reader& source)
    : source_(source), thread_([this, stop_source = StopScope::current()](const std::stop_token& stop) {
        const StopScope stop_scope(stop_source);
        fill(stop);
      }) {}

void ReadAhead::fill(const std::stop_token& stop) {
  constexpr size_t kMostBlocks = 6;
  for (std::unique_lock lock(mutex_); !ended_;) {
    changed_.wait(lock, stop, [&] { return ready_.size() < kMostBlocks; });
    if (stop.stop_requested()) return;
    std::string block;
    if (!spare_.empty()) {
      block = std::move(spare_.back());
      spare_.pop_back();
    }
    lock.unlock();
    std::exception_ptr failure;
    size_t filled = 0;
    block.resize(512 * kKiB);
    try {
      for (size_t count = 1; count > 0 && filled < block.size(); filled += count)
        count = source_.read(std::span(block).subspan(filled));
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    ended_ = failure || filled < block.size();
    block.resize(filled);
    if (filled > 0) ready_.push_back(std::move(block));
    changed_.notify_all();
  }
}

size_t ReadAhead::read(std::span<char> buffer) {
  if (position_ == current_.size()) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return ended_ || !ready_.empty(); });
    if (ready_.empty() && failure_) std::rethrow_exception(failure_);
    if (ready_.empty()) return 0;
    spare_.push_back(std::move(current_));
    current_ = std::move(ready_.front());
    ready_.pop_front();
    position_ = 0;
    changed_.notify_all();
  }
  const size_t count = current_.copy(buffer.data(), buffer.size(), position_);
  position_ += count;
  return count;
}

}  // namespace slipway
