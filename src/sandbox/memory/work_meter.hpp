#pragma once

// Tells a process that works, like a compiler, from a process that idles or polls, like a build server.

#include <cstdint>

#include "sandbox/memory/process_table.hpp"

namespace slipway::sandbox {

// Judges one process, a short period at a time. Times are seconds on a monotonic clock.
class WorkMeter {
 public:
  // Starts the first period.
  void start(const ProcessStatus& status, double now);

  // Adds a sample. Returns true if the sample ends a period in which the process worked.
  // `memory` is what the process holds, in bytes.
  bool add_sample(const ProcessStatus& status, uint64_t memory, double now);

 private:
  double period_start_ = 0;
  uint64_t cpu_ticks_at_start_ = 0;
  uint64_t memory_at_start_ = 0;
  double last_sample_at_ = 0;
  double runnable_seconds_ = 0;
};

// Converts the clock ticks of /proc.
double ticks_to_seconds(uint64_t ticks);

}  // namespace slipway::sandbox
