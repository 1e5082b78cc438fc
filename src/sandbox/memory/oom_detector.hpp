#pragma once

// Notices when the kernel's OOM killer has killed a process of a build step.
//
// The exit status of a step does not reveal such a kill, because a shell may outlive its killed child and
// exit with 0. The kernel counts its OOM kills, but does not say which process was the victim. The kernel
// does prefer the largest process, so the detector blames the steps that lost a large process at that time.

#include <cstdint>
#include <optional>

#include "base/fd.hpp"
#include "sandbox/memory/governed_step.hpp"

namespace slipway::sandbox {

// How long a process that the kernel has killed may take to disappear from /proc.
// A longer time identifies the victim more reliably, but delays the end of a step after any OOM kill.
constexpr double kOomVictimExitSeconds = 0.2;

// A kernel file with an "oom_kill" line.
struct OomKillCounter {
  fs::path file;
  // False if the file counts the kills of the whole machine.
  bool is_for_own_cgroup = false;

  // Finds the counter of the nearest cgroup that has a counter, or else the machine's counter.
  static OomKillCounter find();
  uint64_t read() const;
};

class OomDetector {
 public:
  OomDetector(OomKillCounter counter, uint64_t memory_budget);

  // Ignores the kills that have happened so far. To be called when the first step starts.
  void ignore_earlier_kills();

  // Looks for a new kill. Once the victim has had time to disappear, kills the steps that are to blame.
  // `total_memory` is what the processes of all steps use.
  void check(GovernedSteps& steps, uint64_t total_memory, double now);

  // Whether a kill has been noticed, for which a later check() may yet blame a step.
  bool has_pending_kill() const { return pending_kill_.has_value(); }

 private:
  struct PendingKill {
    double noticed_at;
    uint64_t total_memory;  // just before the kill
  };

  void kill_affected_steps(GovernedSteps& steps, const PendingKill& kill) const;

  OomKillCounter counter_;
  uint64_t memory_budget_;
  uint64_t kill_count_ = 0;
  uint64_t previous_total_memory_ = 0;
  std::optional<PendingKill> pending_kill_;
};

}  // namespace slipway::sandbox
