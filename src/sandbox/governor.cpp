#include "sandbox/governor.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <set>
#include <utility>

#include "base/interrupt.hpp"
#include "base/units.hpp"

namespace slipway::sandbox {
namespace {

using Seconds = std::chrono::duration<double>;

// How long a process that the kernel has killed takes to show as gone.
constexpr double kDyingSeconds = 0.2;

double seconds_now() { return Seconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

}  // namespace

std::list<Governor::Step>::iterator Governor::admit(const OomRetryPolicy& retry_policy) {
  std::unique_lock lock(mutex_);
  const auto may_start = [&] {
    return retry_policy.alone ? steps_.empty()
                              : waiting_alone_ == 0 && std::ranges::none_of(steps_, &Step::alone);
  };
  waiting_alone_ += retry_policy.alone ? 1 : 0;
  while (!may_start() && !interrupted()) changed_.wait_for(lock, Seconds(0.1));
  waiting_alone_ -= retry_policy.alone ? 1 : 0;
  throw_if_interrupted();
  if (!counter_) counter_.emplace();
  if (steps_.empty()) kills_ = counter_->read();
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
  Step& step = steps_.emplace_back();
  step.most_running = retry_policy.most_running;
  step.alone = retry_policy.alone;
  for (const auto& [name, peak] : retry_policy.peaks) step.peaks.add(name, peak);
  return std::prev(steps_.end());
}

Usage Governor::run(const Container& container, const OomRetryPolicy& retry_policy,
                    const std::function<void(std::string_view)>& output,
                    const std::function<void(unsigned)>& paused) {
  const auto step = admit(retry_policy);
  const auto started = [&](pid_t supervisor) {
    const std::lock_guard lock(mutex_);
    step->supervisor = supervisor;
    step->tell = paused;
    table_.add_root(supervisor);
    step->started = seconds_now();
    has_started_ = true;
    changed_.notify_all();
  };
  const auto ending = [&] {
    const std::lock_guard lock(mutex_);
    step->supervisor = 0;
  };
  const auto leave = [&] {
    std::unique_lock lock(mutex_);
    std::erase_if(processes_, [&](const auto& entry) {
      if (entry.second.owner != &*step) return false;
      forget(entry.second, seconds_now());
      return true;
    });
    // A shell can outlive its killed child, and exit with 0.
    notice_kills(seconds_now());
    while (killed_at_ >= 0) changed_.wait_for(lock, Seconds(kDyingSeconds / 4));
    Usage usage = std::move(step->usage);
    usage.peaks = step->peaks.all_worst();
    const std::future<void> told = std::move(step->told);
    steps_.erase(step);
    changed_.notify_all();
    lock.unlock();
    if (told.valid()) told.wait();
    return usage;
  };
  try {
    const ExitResult ended = sandbox::run(container, {output, started, ending});
    Usage usage = leave();
    usage.ending = ended;
    if (usage.peak == 0) usage.peak = ended.largest_process;  // it was over before the first look
    return usage;
  } catch (...) {
    leave();
    throw;
  }
}

void Governor::serve(const std::stop_token& stop) {
  // Of this thread, where that is allowed: it competes with every compiler.
  ::setpriority(PRIO_PROCESS, 0, -10);
  std::unique_lock lock(mutex_);
  for (double pause = 0.001; changed_.wait(lock, stop, [&] { return !steps_.empty(); });) {
    changed_.wait_for(lock, stop, Seconds(pause), [&] { return std::exchange(has_started_, false); });
    try {
      pause = look();
    } catch (const std::exception&) {
      pause = 0.1;  // out of descriptors or of memory ourselves; the next look may do better
    }
  }
}

void Governor::update(pid_t pid, Step& step, double now) {
  const auto known = processes_.find(pid);
  // Those that cannot change, or are unlikely to, are read less often.
  const bool is_quiet =
      known != processes_.end() && (known->second.is_stopped || now - known->second.worked > 1);
  if (is_quiet && now - step.looked < 0.05) return;
  const std::optional<ProcessStatus> status = ProcessStatus::of(pid);
  if (!status) return;
  if (known != processes_.end() && (known->second.name != status->name || status->memory == 0)) {
    forget(known->second, now);
    known->second.peak = 0;
  }
  Process& process = processes_[pid];
  if (process.owner == nullptr) {
    process.step = process.owner = &step;
    process.born = process.grew = process.worked = now;
    if (const auto parent = processes_.find(status->parent); status->is_forked && parent != processes_.end())
      process.inherited = std::min(status->memory, parent->second.memory + parent->second.inherited);
  }
  process.inherited = status->is_forked ? std::min(process.inherited, status->memory) : 0;
  process.name = status->name;
  process.parent_id = status->parent;
  process.stands_still = status->state == 'T';
  process.memory = status->memory - process.inherited;
  process.peak = std::max(process.peak, process.memory);
  if (process.memory > process.mark + 256 * kKiB) process.grew = now;
  if (process.grew == now || process.memory < process.mark) process.mark = process.memory;
  if (status->state == 'R' || status->state == 'D' || status->ticks != process.ticks) process.worked = now;
  step.ticks += status->ticks - std::min(status->ticks, std::exchange(process.ticks, status->ticks));
}

void Governor::forget(const Process& process, double now) {
  Step& step = *process.owner;
  if (process.peak >= policy_.floor()) step.peaks.add(process.name, process.peak);
  if (process.peak > 0 && (process.memory > step.lost.memory || now - step.lost.born > 4 * kDyingSeconds))
    step.lost = {.name = process.name, .memory = process.memory, .born = now};
}

double Governor::look() {
  const double now = seconds_now();
  const std::map<pid_t, pid_t> found = table_.descendants();
  std::erase_if(processes_, [&](const auto& entry) {
    if (found.contains(entry.first)) return false;
    forget(entry.second, now);
    return true;
  });
  for (const auto& [pid, root] : found) {
    const auto step = std::ranges::find(steps_, root, &Step::supervisor);
    if (step != steps_.end()) update(pid, *step, now);
  }
  std::vector<Job*> jobs;
  for (auto& entry : processes_) entry.second.children = 0;
  bool is_starting = false;
  for (Step& step : steps_) {
    step.memory = 0;
    is_starting |= now - step.started < 0.2;
  }
  held_ = 0;
  for (auto& [pid, process] : processes_) {
    jobs.push_back(&process);
    const auto parent = processes_.find(process.parent_id);
    process.parent = parent == processes_.end() ? nullptr : &parent->second;
    if (process.parent != nullptr) ++process.parent->children;
    is_starting |= now - process.born < 0.1;
    process.owner->memory += process.memory;
    held_ += process.memory;
  }
  // Whatever else runs on the machine or in our cgroup lowers the ceiling.
  if (now - ceiling_read_ > 0.25) {
    ceiling_ = std::min(budget_.memory, held_ + available_memory());
    ceiling_read_ = now;
  }
  policy_.decide(jobs, ceiling_, now);

  std::map<const Step*, std::pair<unsigned, unsigned>> counts;  // paused and running
  for (auto& [pid, process] : processes_) {
    // One that works though it is stopped was woken by its step.
    const bool stops = process.paused || process.held;
    if (stops != process.is_stopped || (stops && process.worked == now)) {
      ::kill(pid, stops ? SIGSTOP : SIGCONT);
      if (!stops) process.grew = process.worked = now;
    }
    process.is_stopped = stops;
    counts[process.owner].first += process.paused ? 1 : 0;
    counts[process.owner].second += !process.paused && process.memory >= 4 * policy_.floor() ? 1 : 0;
  }
  wake_followers();
  for (Step& step : steps_) {
    const auto [paused, running] = counts[&step];
    step.usage.peak = std::max(step.usage.peak, step.memory);
    step.usage.most_paused = std::max(step.usage.most_paused, paused);
    step.usage.most_running = std::max(step.usage.most_running, running);
    if (now - step.looked >= 0.05) step.looked = now;
    if (std::exchange(step.paused, paused) != paused && step.supervisor != 0)
      step.told = teller_.submit([tell = step.tell, count = paused] { tell(count); });
  }
  notice_kills(now);
  if (budget_.is_ours_to_enforce && held_ > budget_.memory) enforce();
  // Often enough that, at two gigabytes a second for each core, no more than a quarter of the room goes
  // unseen; and far less while processes start, since what a paused one has taken is of no use.
  const auto room = static_cast<double>(ceiling_ - std::min(ceiling_, held_));
  return std::clamp(room / (is_starting ? 32 : 4) / 2e9 / usable_cores(), is_starting ? 0.001 : 0.003, 0.05);
}

// su, runuser and sudo stop themselves when their child stops, and wait for a signal of their own.
void Governor::wake_followers() {
  std::set<pid_t> waiting;
  for (const auto& [pid, process] : processes_) {
    if (process.is_stopped) waiting.insert(process.parent_id);
    const auto parent = processes_.find(process.parent_id);
    if (parent != processes_.end())
      parent->second.is_above_a_stop |= process.is_stopped || process.is_above_a_stop;
  }
  for (auto& [pid, process] : processes_) {
    if (process.is_above_a_stop && !process.is_stopped && !waiting.contains(pid) &&
        std::exchange(process.stands_still, false))
      ::kill(pid, SIGCONT);
  }
}

void Governor::end_for_shortage(Step& step, const Job& largest, uint64_t all) {
  if (step.usage.shortage) return;
  step.usage.shortage = {largest.name, largest.memory, all - std::min(all, largest.memory) < all / 8};
  if (step.supervisor != 0) ::kill(step.supervisor, SIGKILL);
}

// The kernel kills the largest process, but does not say which that was.
void Governor::notice_kills(double now) {
  if (const uint64_t kills = counter_->read(); std::exchange(kills_, kills) != kills && killed_at_ < 0) {
    killed_at_ = now;
    held_at_kill_ = std::max(held_, held_before_);
  }
  held_before_ = held_;
  if (killed_at_ < 0 || now - killed_at_ < kDyingSeconds) return;
  const auto lost_by = [&](const Step& step) {
    return killed_at_ - step.lost.born < 2 * kDyingSeconds ? step.lost.memory : 0;
  };
  // The victim may be another program's, so a step that lost nothing goes on.
  uint64_t largest = counter_->is_of_our_cgroup ? 1 : budget_.memory / 10;
  for (const Step& step : steps_) largest = std::max(largest, lost_by(step));
  for (Step& step : steps_) {
    if (2 * lost_by(step) >= largest) end_for_shortage(step, step.lost, held_at_kill_);
  }
  killed_at_ = -1;
}

// The step that is too large by itself, or else the one that has least work to lose.
void Governor::enforce() {
  if (std::ranges::any_of(steps_, [](const Step& step) { return step.usage.shortage && step.memory > 0; }))
    return;
  Step& step = *std::ranges::min_element(steps_, {}, [&](const Step& one) {
    return std::tuple(one.memory < budget_.memory / 10 * 9, one.memory < held_ / steps_.size() / 2,
                      one.ticks);
  });
  Job largest;
  for (const auto& [pid, process] : processes_) {
    if (process.owner == &step && process.memory > largest.memory) largest = process;
  }
  end_for_shortage(step, largest, held_);
}

}  // namespace slipway::sandbox
