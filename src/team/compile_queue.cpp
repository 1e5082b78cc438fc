// Gives this job's cores to the waiting compiles, and claims those compiles from the team.

#include "team/compile_queue.hpp"

#include <algorithm>
#include <utility>

namespace slipway::team {
namespace {

using compiles::Turn;

// A waiting caller gets an answer this often, so that it can notice that its compiler has been killed.
// Hundreds of callers may be waiting, so a shorter time would take much of a core.
constexpr std::chrono::seconds kLongestWaitForTurn{5};
// A live job may hang in a compile, as on a bad disk. After this time, a job with an idle core compiles the
// file too. A shorter time would repeat the largest files of real projects.
constexpr double kLongestWaitForOtherJob = 30 * 60;
// A serial make that has compiled for less than this is never worth starting the step over.
constexpr double kShortestSerialDelay = 1;  // seconds

}  // namespace

CompileQueue::CompileQueue(Team& team, unsigned cores, WorkId sign_of_compiles)
    : team_(team),
      cores_(cores),
      sign_of_compiles_(sign_of_compiles),
      following_thread_([this](const std::stop_token& stop) { follow_team(stop); }) {}

CompileQueue::~CompileQueue() {
  clear();
  team_.release(sign_of_compiles_, Ending::Abandoned);
}

void CompileQueue::follow_team(const std::stop_token& stop) {
  while (!stop.stop_requested() && !interrupted()) {
    bool has_lost_team = false;
    const Stopwatch waited;
    try {
      team_.wait_for_news();
    } catch (const Error&) {
      has_lost_team = true;
    }

    const std::lock_guard lock(mutex_);
    is_alone_ = has_lost_team;
    advance_entries();

    const auto is_serial = [](const Entry& entry) { return entry.request.is_under_serial_make; };
    if (!entries_.empty() && std::ranges::all_of(entries_, is_serial)) {
      seconds_under_serial_make_ += waited.seconds();
    } else {
      other_seconds_ += waited.seconds();
    }
  }
}

bool CompileQueue::is_held_up_by_serial_make() const {
  const std::lock_guard lock(mutex_);
  return seconds_under_serial_make_ > std::max(kShortestSerialDelay, other_seconds_);
}

CompileQueue::State CompileQueue::next_state(Entry& entry, bool is_core_free) const {
  // The other job's compile may have failed, or may have read other headers. This job then compiles the file
  // without a claim, so that the jobs do not repeat the compile one after the other.
  if (entry.needs_claim && team_.is_finished(entry.work())) {
    entry.needs_claim = false;
    return State::LookingAgain;
  }

  if (!is_core_free) return State::Waiting;
  if (!entry.needs_claim || is_alone_) return State::Running;
  if (!team_.is_taken(entry.work(), Patience::Short)) return State::Claiming;
  return entry.age.seconds() > kLongestWaitForOtherJob ? State::Running : State::Waiting;
}

void CompileQueue::advance_entries() {
  auto busy_cores = static_cast<unsigned>(std::ranges::count_if(entries_, &Entry::has_core));
  for (Entry& entry : entries_) {
    if (entry.state != State::Waiting) continue;
    entry.state = next_state(entry, /*is_core_free=*/busy_cores < cores_);
    if (entry.has_core()) ++busy_cores;
    if (entry.state != State::Waiting) entry.state_changed.notify_one();
  }
}

std::list<CompileQueue::Entry>::iterator CompileQueue::find(uint64_t ticket) {
  return std::ranges::find(entries_, ticket, [](const Entry& entry) { return entry.request.ticket; });
}

CompileQueue::Entry& CompileQueue::find_or_add(const compiles::TurnRequest& request) {
  const auto known = find(request.ticket);
  if (known != entries_.end()) return *known;

  if (!std::exchange(has_had_compiles_, true)) team_.hold(sign_of_compiles_);
  Entry& entry = entries_.emplace_back();
  entry.request = request;
  entry.needs_claim = request.is_useful_to_others;
  advance_entries();
  return entry;
}

void CompileQueue::claim(Entry& entry, std::unique_lock<std::mutex>& lock) {
  bool is_granted = false;
  bool has_lost_team = false;
  lock.unlock();
  try {
    is_granted = team_.try_claim(entry.work(), Patience::Short);
  } catch (const Error&) {
    has_lost_team = true;
  }
  lock.lock();

  is_alone_ |= has_lost_team;
  entry.has_claim = is_granted;
  entry.state = is_granted ? State::Running : State::Waiting;
  if (!is_granted) advance_entries();
}

Turn CompileQueue::await_turn(const compiles::TurnRequest& request) {
  std::unique_lock lock(mutex_);
  Entry& entry = find_or_add(request);
  entry.state_changed.wait_for(lock, kLongestWaitForTurn,
                               [&] { return entry.state != State::Waiting || has_container_ended_; });

  if (entry.state == State::Claiming) claim(entry, lock);
  if (entry.state == State::Running) return Turn::Compile;
  if (entry.state != State::LookingAgain) return Turn::Wait;

  // The lookup nearly always hits, so the entry gets no core in the meantime.
  if (!request.has_looked_again) return Turn::LookAgain;
  entry.state = State::Waiting;
  advance_entries();
  return Turn::Wait;
}

void CompileQueue::end_turn(uint64_t ticket, compiles::TurnEnding ending) {
  const std::lock_guard lock(mutex_);
  const auto entry = find(ticket);
  if (entry == entries_.end()) return;

  if (entry->has_claim && ending == compiles::TurnEnding::Completed) {
    team_.finish_compile(entry->work());
  } else if (entry->has_claim) {
    team_.release(entry->work(), Ending::Abandoned);
  }
  entries_.erase(entry);
  advance_entries();
}

void CompileQueue::end_waits() {
  const std::lock_guard lock(mutex_);
  has_container_ended_ = true;
  for (Entry& entry : entries_) entry.state_changed.notify_one();
}

void CompileQueue::clear() {
  const std::lock_guard lock(mutex_);
  has_container_ended_ = false;
  for (const Entry& entry : entries_) {
    if (entry.has_claim) team_.release(entry.work(), Ending::Abandoned);
  }
  entries_.clear();
}

}  // namespace slipway::team
