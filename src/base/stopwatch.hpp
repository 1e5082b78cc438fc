#pragma once

// A timer for the durations that Slipway reports.

#include <chrono>

namespace slipway {

// Measures the wall time since its construction. Changes to the system clock do not affect the result.
class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace slipway
