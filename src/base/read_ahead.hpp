#pragma once

// Pipelining for byte streams. With a ReadAhead between a producer and a consumer, such as a download and its
// decompression, the two run on different cores.

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/stream.hpp"

namespace slipway {

// Reads its source on a background thread, up to a few megabytes ahead of the consumer.
// If the source throws, read() first delivers the earlier data and then rethrows the exception.
class ReadAhead final : public Reader {
 public:
  // `source` must outlive this object. No other code may use `source` while this object lives.
  explicit ReadAhead(Reader& source);

  size_t read(std::span<char> buffer) override;

 private:
  void run_producer(const std::stop_token& stop);
  bool take_next_block();

  Reader& source_;

  // Shared by both threads, and guarded by `mutex_`.
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::string> ready_blocks_;
  std::vector<std::string> spare_blocks_;  // consumed blocks, whose memory the producer reuses
  bool source_ended_ = false;
  std::exception_ptr failure_;

  // Used only by the consumer.
  std::string current_block_;
  size_t position_ = 0;

  std::jthread producer_;  // declared last, so the thread ends before the other members are destroyed
};

}  // namespace slipway
