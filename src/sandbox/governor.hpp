#pragma once

// The memory governor keeps all the containers of a build within the build's memory budget.
// docs/memory.md describes what users see.
//
// A background thread polls /proc, and pauses the processes for which there is no memory, with SIGSTOP.
// No cgroup and no privilege is needed. A paused process cannot be left behind, because every process dies
// with its container. If memory runs out all the same, the governor kills a step, and the caller may retry.
// When Ctrl-Z suspends Slipway, the governor first stops all the steps.
//
// The parts are in memory/. Start with memory/pausing.hpp, which describes the policy.

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include "base/parallel.hpp"
#include "sandbox/budget.hpp"
#include "sandbox/container.hpp"
#include "sandbox/memory/governed_step.hpp"
#include "sandbox/memory/job_control.hpp"
#include "sandbox/memory/limit_guard.hpp"
#include "sandbox/memory/oom_detector.hpp"
#include "sandbox/memory/process_monitor.hpp"
#include "sandbox/memory/sampling_cost.hpp"
#include "sandbox/memory/usage.hpp"

namespace slipway::sandbox {

// How cautiously to run a step. The caller tightens the limits each time that the step runs out of memory.
struct OomRetryPolicy {
  // For each program name, the peak memory of its largest process in the step's previous run, in bytes.
  std::map<std::string, uint64_t> peaks;
  // How many large processes may run at once. 0 means no limit.
  unsigned max_running = 0;
  // Whether the step runs with no other step beside it.
  bool alone = false;
};

// Thread-safe: each concurrent step calls run() from its own thread.
class Governor {
 public:
  explicit Governor(Budget budget) : budget_(budget), monitor_(PausingPolicy(budget.memory, budget.cpus)) {}

  const Budget& budget() const { return budget_; }

  // Runs the container to its end, like sandbox::run(). First waits if this step or another must run alone.
  // `on_paused_count` is called on another thread whenever the number of paused processes changes.
  Usage run(const Container& container, const OomRetryPolicy& retry_policy,
            const std::function<void(std::string_view)>& on_output,
            const std::function<void(unsigned)>& on_paused_count);

 private:
  // These functions are called on the thread of a step, and take the mutex.
  GovernedSteps::iterator admit_step(const Container& container, const OomRetryPolicy& retry_policy);
  Usage remove_step(GovernedSteps::iterator step);

  // The main function of the polling thread.
  void poll_until_stopped(const std::stop_token& stop);

  // These functions are called with the mutex held.
  // Returns seconds on a monotonic clock, which stands still while Slipway is suspended.
  double clock() const;
  bool may_start(const OomRetryPolicy& retry_policy) const;
  void poll(double now);
  void update_ceiling(std::optional<int64_t> guard_headroom, double now);
  void publish_statistics(GovernedStep& step);
  bool exceeds_enforced_limit() const;
  bool has_crossed_guard(std::optional<int64_t> guard_headroom) const;
  void suspend_if_requested();
  double seconds_until_next_poll(double now) const;

  Budget budget_;

  std::mutex mutex_;  // protects all the members below, except for the threads
  std::condition_variable_any steps_changed_;
  GovernedSteps steps_;
  unsigned waiting_exclusive_steps_ = 0;
  bool has_new_container_ = false;  // asks for an immediate poll

  ProcessMonitor monitor_;
  SamplingCost poll_cost_;
  std::optional<OomDetector> oom_detector_;  // created when the first step starts
  std::optional<LimitGuard> limit_guard_;    // likewise
  // The memory that all steps together may use at present. Other programs may push it below the budget.
  uint64_t ceiling_ = 0;
  // The memory that the steps held and that was still available, at the last reading.
  uint64_t obtainable_memory_ = 0;
  std::optional<double> obtainable_memory_read_at_;

  std::optional<DeferredSuspension> suspension_;  // set while any step is running
  std::optional<double> suspension_requested_at_;
  double suspended_seconds_ = 0;

  // Calls on_paused_count, because a terminal that blocks must not delay the polls.
  ThreadPool notifier_{1};
  // Declared last, so that the thread is joined before the other members are destroyed.
  std::jthread polling_thread_;
};

}  // namespace slipway::sandbox
