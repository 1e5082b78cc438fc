#pragma once

// Spaces out a measurement whose cost grows with the memory that is measured, so that the measurement takes
// only a small share of one core.

#include <ctime>

#include "base/units.hpp"

namespace slipway::sandbox {

// Times are seconds on a monotonic clock.
class SamplingCost {
 public:
  // Calls `measure`, and remembers the cost.
  template <class Function>
  void run(double now, const Function& measure) {
    const double cpu_seconds_before = thread_cpu_seconds();
    measure();
    last_cost_ = thread_cpu_seconds() - cpu_seconds_before;
    last_run_at_ = now;
  }

  // The seconds between two runs that keep the measurement within `core_share` of one core.
  double affordable_interval(double core_share) const { return last_cost_ / core_share; }

  // Whether another run would keep the measurement within `core_share` of one core.
  bool is_affordable(double core_share, double now) const {
    return seconds_since_last_run(now) >= affordable_interval(core_share);
  }

  double seconds_since_last_run(double now) const { return now - last_run_at_; }

 private:
  // Elapsed time would overstate the cost on a crowded machine, where measuring matters most.
  static double thread_cpu_seconds() {
    timespec time{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / kNanosecondsPerSecond;
  }

  double last_run_at_ = 0;
  double last_cost_ = 0;
};

}  // namespace slipway::sandbox
