// Runs the containers of build steps within the build's memory limit (its "budget"). A background thread
// measures the steps' processes, pauses some when memory is short, and kills a step as a last resort.
//
// The "ceiling" is the memory that the steps may use at present: the budget, or less if other
// programs leave less.

#include "sandbox/governor.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include "base/interrupt.hpp"
#include "sandbox/cgroups.hpp"
#include "sandbox/memory/arithmetic.hpp"
#include "sandbox/memory/victim.hpp"
#include "sandbox/memory/work_meter.hpp"

namespace slipway::sandbox {
namespace {

// The polling interval trades processor time against the memory that processes can allocate unseen.
// The interval is the time in which the processes could fill a fraction of the free memory, if every core
// allocated at this rate, in bytes per second.
constexpr double kAllocationRatePerCore = 2e9;
// With plenty of free memory, a poll comes every kRoutinePollSeconds. If the steps have so many processes
// that such polls would exceed their share of a core, the interval grows, up to kSlowestPollSeconds.
constexpr double kRoutinePollSeconds = 0.05;
constexpr double kSlowestPollSeconds = 0.5;
constexpr double kRoutinePollCoreShare = 0.01;

struct PollingPace {
  double unseen_fraction;  // of the free memory
  double min_seconds;
};
constexpr PollingPace kSteadyPace{.unseen_fraction = 1.0 / 4, .min_seconds = 0.003};
// Polls are more frequent while processes are starting. A new process should be paused while it is still
// small, because a paused process keeps its memory.
constexpr PollingPace kStartupPace{.unseen_fraction = 1.0 / 32, .min_seconds = 0.001};
// The startup pace applies for this long after the start of a container, or of a process.
constexpr double kContainerStartupSeconds = 0.2;
constexpr double kProcessStartupSeconds = 0.1;

// The wait after a poll that failed, because Slipway itself lacked descriptors or memory.
constexpr double kFailedPollSeconds = 0.1;
// The polling thread competes with every compiler for a core, so the thread asks for a higher priority.
constexpr int kPollingThreadNiceness = -10;

// The ceiling takes several files to compute, so it is updated less often than the processes are measured.
constexpr double kCeilingUpdateSeconds = 0.25;

// How often a step that waits for its turn checks for an interrupt.
constexpr double kInterruptCheckSeconds = 0.1;
// How often a step that has ended checks whether a pending OOM kill has been resolved.
constexpr double kPendingKillCheckSeconds = kOomVictimExitSeconds / 4;

// A container that is just starting cannot be stopped yet. Ctrl-Z waits at most this long for that.
constexpr double kMaxSuspensionDelaySeconds = 1;

using Seconds = std::chrono::duration<double>;

double monotonic_seconds() { return Seconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

}  // namespace

Usage Governor::run(const Container& container, const OomRetryPolicy& retry_policy,
                    const std::function<void(std::string_view)>& on_output,
                    const std::function<void(unsigned)>& on_paused_count) {
  const auto step = admit_step(container, retry_policy);

  const auto start_watching = [&](pid_t supervisor) {
    const std::lock_guard lock(mutex_);
    step->supervisor = supervisor;
    step->on_paused_count = on_paused_count;
    monitor_.add_supervisor(supervisor);
    step->started_at = clock();
    has_new_container_ = true;
    steps_changed_.notify_all();
  };
  const auto stop_watching = [&] {
    const std::lock_guard lock(mutex_);
    step->supervisor = 0;
  };

  ExitResult exit_result;
  try {
    exit_result = sandbox::run(
        container, {.output = on_output, .started = start_watching, .before_reaping = stop_watching});
  } catch (...) {
    remove_step(step);
    throw;
  }

  Usage usage = remove_step(step);
  const double polled_cpu_seconds = usage.ending.cpu_seconds;
  usage.ending = exit_result;
  // The kernel's figure lacks the processes that die with the container, and their children.
  usage.ending.cpu_seconds = std::max(exit_result.cpu_seconds, polled_cpu_seconds);
  // A very short step may end before the first poll.
  if (usage.peak == 0) usage.peak = exit_result.largest_process_peak;
  return usage;
}

double Governor::clock() const { return monotonic_seconds() - suspended_seconds_; }

bool Governor::may_start(const OomRetryPolicy& retry_policy) const {
  if (retry_policy.alone) return steps_.empty();
  // A waiting exclusive step goes first. Otherwise a stream of other steps could starve that step.
  return waiting_exclusive_steps_ == 0 && std::ranges::none_of(steps_, &GovernedStep::is_exclusive);
}

GovernedSteps::iterator Governor::admit_step(const Container& container, const OomRetryPolicy& retry_policy) {
  std::unique_lock lock(mutex_);
  if (retry_policy.alone) ++waiting_exclusive_steps_;
  while (!may_start(retry_policy) && !interrupted()) {
    steps_changed_.wait_for(lock, Seconds(kInterruptCheckSeconds));
  }
  if (retry_policy.alone) --waiting_exclusive_steps_;
  throw_if_interrupted();

  // A build whose steps are all cached never gets here, and so pays for neither the detector nor the thread.
  if (!oom_detector_) oom_detector_.emplace(OomKillCounter::find(), budget_.memory);
  if (!limit_guard_)
    limit_guard_.emplace(directories_with_ancestors(current_process_cgroups()), "/proc/meminfo");
  if (steps_.empty()) {
    oom_detector_->ignore_earlier_kills();
    suspension_.emplace();
  }
  if (!polling_thread_.joinable()) {
    polling_thread_ = std::jthread([this](const std::stop_token& stop) { poll_until_stopped(stop); });
  }

  GovernedStep& step = steps_.emplace_back();
  step.is_exclusive = retry_policy.alone;
  step.shared_memory = SharedMemory(container);
  step.profile.max_running = retry_policy.max_running;
  for (const auto& [program, peak] : retry_policy.peaks) step.profile.peaks.add(program, peak);
  return std::prev(steps_.end());
}

Usage Governor::remove_step(GovernedSteps::iterator step) {
  std::unique_lock lock(mutex_);
  monitor_.remove_step(*step, clock());

  // The step may have ended because of an OOM kill, even if the exit status is 0. Wait until that is known.
  oom_detector_->check(steps_, monitor_.total_memory(), clock());
  while (oom_detector_->has_pending_kill()) steps_changed_.wait_for(lock, Seconds(kPendingKillCheckSeconds));

  Usage usage = std::move(step->usage);
  usage.peaks = step->profile.peaks.highest_peaks();
  usage.ending.cpu_seconds = ticks_to_seconds(step->cpu_ticks);
  const std::future<void> last_notification = std::move(step->last_notification);
  steps_.erase(step);
  if (steps_.empty()) suspension_.reset();
  steps_changed_.notify_all();
  lock.unlock();

  // The caller's callback must not be running once run() has returned.
  if (last_notification.valid()) last_notification.wait();
  return usage;
}

void Governor::poll_until_stopped(const std::stop_token& stop) {
  // On Linux this call affects only the calling thread. Without the privilege, the call fails harmlessly.
  ::setpriority(PRIO_PROCESS, 0, kPollingThreadNiceness);

  std::unique_lock lock(mutex_);
  double interval = kStartupPace.min_seconds;
  while (steps_changed_.wait(lock, stop, [&] { return !steps_.empty(); })) {
    steps_changed_.wait_for(lock, stop, Seconds(interval), [&] { return has_new_container_; });
    has_new_container_ = false;
    if (steps_.empty()) continue;

    try {
      const double now = clock();
      poll_cost_.run(now, [&] { poll(now); });
      interval = seconds_until_next_poll(now);
    } catch (const std::exception&) {
      interval = kFailedPollSeconds;
    }
    suspend_if_requested();
  }
}

void Governor::poll(double now) {
  monitor_.measure(steps_, ceiling_, Precision::Affordable, now);
  // No step is killed on the strength of an old measurement.
  if (exceeds_enforced_limit()) monitor_.measure(steps_, ceiling_, Precision::Exact, now);

  const std::optional<int64_t> headroom = limit_guard_->headroom();
  if (exceeds_enforced_limit() || has_crossed_guard(headroom)) {
    if (GovernedStep* victim = choose_victim(steps_, budget_.memory))
      monitor_.kill_for_lack_of_memory(*victim);
  }

  update_ceiling(headroom, now);
  monitor_.apply_policy(steps_, ceiling_, now);
  for (GovernedStep& step : steps_) publish_statistics(step);
  oom_detector_->check(steps_, monitor_.total_memory(), now);
}

// The memory that other programs use, on the machine or in our cgroup, is not available to the build.
void Governor::update_ceiling(std::optional<int64_t> guard_headroom, double now) {
  const uint64_t total_memory = monitor_.total_memory();
  if (!obtainable_memory_read_at_ || now - *obtainable_memory_read_at_ > kCeilingUpdateSeconds) {
    obtainable_memory_ = total_memory + available_memory();
    obtainable_memory_read_at_ = now;
  }

  ceiling_ = std::min(budget_.memory, obtainable_memory_);
  if (guard_headroom) {
    ceiling_ =
        std::min(ceiling_, total_memory + static_cast<uint64_t>(std::max<int64_t>(*guard_headroom, 0)));
  }
}

void Governor::publish_statistics(GovernedStep& step) {
  Usage& usage = step.usage;
  usage.peak = std::max(usage.peak, step.memory);
  usage.max_paused = std::max(usage.max_paused, step.paused_count);
  usage.max_running = std::max(usage.max_running, step.large_running_count);

  if (step.paused_count == step.notified_paused_count) return;
  step.notified_paused_count = step.paused_count;
  if (step.supervisor == 0) return;
  step.last_notification =
      notifier_.submit([callback = step.on_paused_count, count = step.paused_count] { callback(count); });
}

// The kernel does not know a requested limit, and lets a build pass a guarded limit by swapping.
// The steps that have been killed already do not count, because their memory is about to become free.
bool Governor::exceeds_enforced_limit() const {
  uint64_t memory = 0;
  for (const GovernedStep& step : steps_) {
    if (!step.usage.oom) memory += step.memory;
  }
  return memory > budget_.requested_memory.value_or(UINT64_MAX) ||
         memory > limit_guard_->lowest_limit().value_or(UINT64_MAX);
}

bool Governor::has_crossed_guard(std::optional<int64_t> guard_headroom) const {
  if (!guard_headroom || *guard_headroom >= 0) return false;

  uint64_t memory_being_freed = 0;
  for (const GovernedStep& step : steps_) memory_being_freed += step.memory_when_killed;
  return static_cast<uint64_t>(-*guard_headroom) > memory_being_freed;
}

// The mutex stays locked throughout, so no step starts between the stopping of the steps and that of Slipway.
void Governor::suspend_if_requested() {
  if (!suspension_->is_requested()) {
    suspension_requested_at_.reset();
    return;
  }

  const double now = clock();
  if (!suspension_requested_at_) suspension_requested_at_ = now;
  const bool is_container_starting = std::ranges::count(steps_, 0U, &GovernedStep::process_count) > 0;
  if (is_container_starting && now - *suspension_requested_at_ < kMaxSuspensionDelaySeconds) return;

  try {
    monitor_.suspend_all(steps_, now);
  } catch (const std::exception&) {
    // Slipway lacks descriptors or memory. The user gets the terminal back all the same.
  }
  suspension_->suspend_if_requested();
  monitor_.resume_all();
  suspended_seconds_ += clock() - now;
  suspension_requested_at_.reset();
}

double Governor::seconds_until_next_poll(double now) const {
  const auto is_starting = [&](const GovernedStep& step) {
    return now - step.started_at < kContainerStartupSeconds;
  };
  const bool are_processes_starting = std::ranges::any_of(steps_, is_starting) ||
                                      monitor_.has_process_younger_than(kProcessStartupSeconds, now);
  const PollingPace& pace = are_processes_starting ? kStartupPace : kSteadyPace;

  const auto free_memory = static_cast<double>(subtract_or_zero(ceiling_, monitor_.total_memory()));
  const double seconds = free_memory * pace.unseen_fraction / kAllocationRatePerCore / usable_cores();
  const double routine_seconds = std::clamp(poll_cost_.affordable_interval(kRoutinePollCoreShare),
                                            kRoutinePollSeconds, kSlowestPollSeconds);
  return std::clamp(seconds, pace.min_seconds, routine_seconds);
}

}  // namespace slipway::sandbox
