// Prefetches a byte stream. A background thread reads blocks from the source into a bounded queue, from which
// read() takes them.

#include "base/read_ahead.hpp"

#include "base/interrupt.hpp"
#include "base/units.hpp"

namespace slipway {
namespace {

// Larger blocks mean fewer hand-overs between the threads, and a longer queue evens out longer pauses.
// Both cost memory for each open stream.
constexpr size_t kReadAheadBlockSize = 512 * kKiB;
constexpr size_t kMaxReadyBlocks = 6;

// Fills `block` from `source`. The block is shorter than kReadAheadBlockSize if the source ends or throws.
// Returns the source's exception, or null. Reader::fill() would lose the bytes read before an exception.
std::exception_ptr read_block(Reader& source, std::string& block) {
  std::exception_ptr failure;
  size_t filled = 0;
  block.resize(kReadAheadBlockSize);
  try {
    while (filled < block.size()) {
      const size_t count = source.read(std::span(block).subspan(filled));
      if (count == 0) break;
      filled += count;
    }
  } catch (...) {
    failure = std::current_exception();
  }
  block.resize(filled);
  return failure;
}

}  // namespace

ReadAhead::ReadAhead(Reader& source) : source_(source) {
  const StopSource* const callers_stop_source = StopScope::current();
  producer_ = std::jthread([this, callers_stop_source](const std::stop_token& stop) {
    const StopScope stop_scope(callers_stop_source);
    run_producer(stop);
  });
}

void ReadAhead::run_producer(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!source_ended_) {
    changed_.wait(lock, stop, [&] { return ready_blocks_.size() < kMaxReadyBlocks; });
    if (stop.stop_requested()) return;

    std::string block;
    if (!spare_blocks_.empty()) {
      block = std::move(spare_blocks_.back());
      spare_blocks_.pop_back();
    }

    lock.unlock();
    const std::exception_ptr failure = read_block(source_, block);
    lock.lock();

    failure_ = failure;
    source_ended_ = failure || block.size() < kReadAheadBlockSize;
    if (!block.empty()) ready_blocks_.push_back(std::move(block));
    changed_.notify_all();
  }
}

// Waits for the producer. Returns false at the end of the stream.
bool ReadAhead::take_next_block() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return source_ended_ || !ready_blocks_.empty(); });
  if (ready_blocks_.empty()) {
    if (failure_) std::rethrow_exception(failure_);
    return false;
  }

  spare_blocks_.push_back(std::move(current_block_));
  current_block_ = std::move(ready_blocks_.front());
  ready_blocks_.pop_front();
  position_ = 0;
  changed_.notify_all();
  return true;
}

size_t ReadAhead::read(std::span<char> buffer) {
  const bool is_block_consumed = position_ == current_block_.size();
  if (is_block_consumed && !take_next_block()) return 0;

  const size_t count = current_block_.copy(buffer.data(), buffer.size(), position_);
  position_ += count;
  return count;
}

}  // namespace slipway
