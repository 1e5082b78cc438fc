#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "base/stream.hpp"

namespace slipway {

// Reads its source on a thread of its own, a few megabytes ahead, so that the stages of a stream share the
// cores. The source must outlive it, and is its alone until then.
class ReadAhead final : public Reader {
 public:
  explicit ReadAhead(Reader& source);
  size_t read(std::span<char> buffer) override;

 private:
  void fill(const std::stop_token& stop);

  Reader& source_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::string> ready_;
  std::vector<std::string> spare_;
  bool ended_ = false;
  std::exception_ptr failure_;
  std::string current_;
  size_t position_ = 0;
  std::jthread thread_;
};

}  // namespace slipway
