// Watches the kernel's count of OOM kills. When the count rises, kills the build steps that have just lost a
// large process, and marks those steps as out of memory.

#include "sandbox/memory/oom_detector.hpp"

#include <algorithm>
#include <utility>

#include "sandbox/cgroups.hpp"
#include "sandbox/kernel_files.hpp"

namespace slipway::sandbox {
namespace {

constexpr const char* kOomKillKey = "oom_kill";

// A process that exited this long before a kill was noticed, or earlier, was not the victim.
constexpr double kVictimLookBackSeconds = 2 * kOomVictimExitSeconds;

// The machine's counter also counts the victims among other programs. With that counter, the largest lost
// process is assumed to have had at least 1/10 of the build's memory limit, so that the exit of a small
// process is ignored.
constexpr uint64_t kMachineWideVictimDivisor = 10;

// The sizes are slightly out of date, so a process with half the size of the largest may be the victim too.
constexpr uint64_t kVictimSizeTolerance = 2;

}  // namespace

OomKillCounter OomKillCounter::find() {
  // Under cgroup v2, a cgroup without the memory controller has no counter. An ancestor counts its kills.
  for (const fs::path& directory : directories_with_ancestors(current_process_cgroups())) {
    for (const char* name : {"memory.events", "memory.oom_control"}) {
      const fs::path candidate = directory / name;
      if (number_for_key(candidate, kOomKillKey)) return {.file = candidate, .is_for_own_cgroup = true};
    }
  }
  return {.file = "/proc/vmstat", .is_for_own_cgroup = false};
}

uint64_t OomKillCounter::read() const { return number_for_key(file, kOomKillKey).value_or(0); }

OomDetector::OomDetector(OomKillCounter counter, uint64_t memory_budget)
    : counter_(std::move(counter)), memory_budget_(memory_budget) {}

void OomDetector::ignore_earlier_kills() { kill_count_ = counter_.read(); }

void OomDetector::check(GovernedSteps& steps, uint64_t total_memory, double now) {
  const uint64_t kill_count = counter_.read();
  if (kill_count != kill_count_ && !pending_kill_) {
    // The victim may already be missing from the current total.
    pending_kill_ =
        PendingKill{.noticed_at = now, .total_memory = std::max(total_memory, previous_total_memory_)};
  }
  kill_count_ = kill_count;
  previous_total_memory_ = total_memory;

  if (pending_kill_ && now - pending_kill_->noticed_at >= kOomVictimExitSeconds) {
    kill_affected_steps(steps, *pending_kill_);
    pending_kill_.reset();
  }
}

void OomDetector::kill_affected_steps(GovernedSteps& steps, const PendingKill& kill) const {
  const auto size_of_lost_process = [&](const GovernedStep& step) -> uint64_t {
    if (kill.noticed_at - step.recent_exit_at >= kVictimLookBackSeconds) return 0;
    return step.recent_exit.memory;
  };

  // The victim may belong to another program. The victim's size is never 0, so a step that has lost no
  // process keeps running.
  uint64_t victim_size = 1;
  if (!counter_.is_for_own_cgroup) victim_size = memory_budget_ / kMachineWideVictimDivisor;
  for (const GovernedStep& step : steps) victim_size = std::max(victim_size, size_of_lost_process(step));

  for (GovernedStep& step : steps) {
    if (kVictimSizeTolerance * size_of_lost_process(step) >= victim_size) {
      step.kill_for_lack_of_memory(step.recent_exit, kill.total_memory);
    }
  }
}

}  // namespace slipway::sandbox
