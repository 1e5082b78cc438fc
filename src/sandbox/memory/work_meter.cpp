// Decides from a process's state, processor time and growth whether the process is working.

#include "sandbox/memory/work_meter.hpp"

#include <unistd.h>

#include "sandbox/memory/arithmetic.hpp"

namespace slipway::sandbox {
namespace {

// A longer period judges more reliably, but notices a change later.
constexpr double kWorkPeriodSeconds = 0.5;

// Any one of the three signs below counts as work. Lower numbers take more daemons for compilers.

// On a crowded machine a compiler gets little processor time, but nearly always wants some.
constexpr double kWorkingRunnableShare = 0.8;
// The state is that of the main thread, which may sleep while other threads use the processor.
constexpr double kWorkingProcessorShare = 0.5;
// A process that grows by 1/16 in one period is working, whatever the process waits for.
constexpr uint64_t kWorkingGrowthDivisor = 16;

}  // namespace

void WorkMeter::start(const ProcessStatus& status, double now) {
  period_start_ = now;
  last_sample_at_ = now;
  cpu_ticks_at_start_ = status.cpu_ticks;
  runnable_seconds_ = 0;
}

bool WorkMeter::add_sample(const ProcessStatus& status, uint64_t memory, double now) {
  if (status.is_runnable_or_in_io()) runnable_seconds_ += now - last_sample_at_;
  last_sample_at_ = now;

  const double period = now - period_start_;
  if (period < kWorkPeriodSeconds) return false;

  const double cpu_seconds = ticks_to_seconds(subtract_or_zero(status.cpu_ticks, cpu_ticks_at_start_));
  const bool has_worked = runnable_seconds_ >= period * kWorkingRunnableShare ||
                          cpu_seconds >= period * kWorkingProcessorShare ||
                          memory > memory_at_start_ + memory_at_start_ / kWorkingGrowthDivisor;
  start(status, now);
  memory_at_start_ = memory;
  return has_worked;
}

double ticks_to_seconds(uint64_t ticks) {
  return static_cast<double>(ticks) / static_cast<double>(::sysconf(_SC_CLK_TCK));
}

}  // namespace slipway::sandbox
