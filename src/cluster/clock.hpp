#pragma once

// A replaceable clock for the code that waits for cluster jobs. Tests supply a clock whose sleep()
// returns at once.

#include <cstdint>

namespace slipway::cluster {

class Clock {
 public:
  virtual ~Clock() = default;

  // In nanoseconds. Only the difference between two readings has a meaning.
  virtual int64_t now() const = 0;
  // Returns early if the calling thread is interrupted.
  virtual void sleep(int64_t nanoseconds) = 0;
};

class SystemClock final : public Clock {
 public:
  int64_t now() const override;
  void sleep(int64_t nanoseconds) override;
};

}  // namespace slipway::cluster
