// The thread that exchanges bulletins with the other jobs of a team, and the calls that wait for that thread.

#include "team/team.hpp"

#include <algorithm>
#include <utility>

#include "base/interrupt.hpp"

namespace slipway::team {
namespace {

using std::chrono::milliseconds;

// Each job reads every other job's bulletin, so a larger team exchanges less often. With this much time for
// each job, the routine exchanges of one job make a hundred reads a second.
constexpr milliseconds kIntervalPerJob{10};
// Where the shared cache is slow, the routine exchanges are spaced out to this many times their duration.
// They still come twice for each heartbeat.
constexpr int kIntervalsPerDuration = 20;
// A slower heartbeat writes less, but lets the claims of a dead job last longer.
constexpr milliseconds kShortestHeartbeat{1000};
// After the shared cache has kept failing for this long, nothing waits for the team until the cache is back.
constexpr double kLongestOutageSeconds = 30;
// The same at the start, when the failure is more likely to last.
constexpr double kLongestFirstOutageSeconds = 3;
// Requested exchanges may come this many times as often as the routine exchanges of a small team.
constexpr int kRequestedExchangesPerInterval = 4;
// A waiting thread notices an interruption within this time.
constexpr milliseconds kLongestWaitForNews{200};

}  // namespace

Team::Team(cache::SharedCache& shared_cache, Membership membership)
    : shared_cache_(shared_cache),
      membership_(std::move(membership)),
      board_(shared_cache.open_board(membership_.team)),
      interval_(std::max(board_->shortest_interval(), kIntervalPerJob * membership_.size)),
      claims_(membership_.number, membership_.node),
      exchanging_thread_([this](const std::stop_token& stop) { exchange_until_stopped(stop); }) {}

Team::~Team() {
  releasing_thread_.reset();
  exchanging_thread_.request_stop();
  exchanging_thread_.join();
  if (failure_) return;

  try {
    // A pre-empted job gets a signal, and the other jobs should take over its work at once.
    const StopSource never_stopped(StopSource::FirstSignal::IsIgnored);
    const StopScope outlasts_first_signal(&never_stopped);
    claims_.leave();
    board_->post(membership_.number, claims_.own_bulletin().encode());
  } catch (const std::exception&) {
    // The claims expire by themselves.
  }
}

void Team::exchange_until_stopped(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const Stopwatch duration;
    try {
      exchange();
      since_success_ = Stopwatch();
    } catch (const std::exception& exception) {
      note_failed_exchange(to_error(exception));
    }
    exchange_ended_.notify_all();
    const milliseconds affordable_interval = std::chrono::duration_cast<milliseconds>(
        std::chrono::duration<double>(kIntervalsPerDuration * duration.seconds()));

    if (interrupted()) return;
    std::this_thread::sleep_for(board_->shortest_interval() / kRequestedExchangesPerInterval);

    Lock lock(mutex_);
    // A core is idle until a wanted claim is decided.
    const bool may_slow_down = claims_.own_bulletin().wanted.empty();
    const milliseconds interval =
        may_slow_down ? std::max(interval_, std::min(affordable_interval, kShortestHeartbeat / 2))
                      : interval_;
    exchange_requested_.wait_for(lock, stop, interval, [this] { return is_exchange_requested_; });
  }
}

void Team::exchange() {
  const std::chrono::duration<double> heartbeat = std::max(kShortestHeartbeat, 2 * interval_);
  const bool is_beat_due = since_beat_.seconds() >= heartbeat.count();

  Lock lock(mutex_);
  is_exchange_requested_ = false;
  const uint64_t number = ++started_exchanges_;
  Bulletin own = claims_.own_bulletin();
  lock.unlock();

  // The beat counts only once this job has both posted and read, which shows that the cache works.
  if (is_beat_due) ++own.beat;
  const std::string text = own.encode();
  if (text != posted_text_) board_->post(membership_.number, text);
  posted_text_ = text;

  std::vector<unsigned> others;
  for (unsigned job = 1; job <= membership_.size; ++job) {
    if (job != membership_.number) others.push_back(job);
  }
  const std::vector<std::optional<std::string>> texts = board_->read(others);

  lock.lock();
  if (is_beat_due) {
    claims_.beat();
    since_beat_ = Stopwatch();
  }
  for (size_t i = 0; i < others.size(); ++i) {
    const std::string& previous_text = read_texts_[others[i]];
    if (texts[i].value_or(previous_text) == previous_text) continue;
    read_texts_[others[i]] = texts[i].value_or("");

    std::optional<Bulletin> bulletin = Bulletin::decode(read_texts_[others[i]]);
    if (bulletin && claims_.observe(others[i], std::move(*bulletin)))
      shared_cache_.compiles().expect_new_results();
  }
  last_successful_exchange_ = number;
  failure_.reset();
}

void Team::note_failed_exchange(const Error& error) {
  const std::lock_guard lock(mutex_);
  const double patience = last_successful_exchange_ > 0 ? kLongestOutageSeconds : kLongestFirstOutageSeconds;
  if (since_success_.seconds() < patience) return;
  failure_ =
      Error(Fault::Host, std::string("the jobs of this stage cannot divide their work: ") + error.what())
          .remedy(
              "use a shared cache that is a directory, or a registry that lets tags change and does not "
              "ration pulls; or pass --nodes 1");
}

// The mutex must be held.
void Team::request_exchange() {
  is_exchange_requested_ = true;
  exchange_requested_.notify_one();
}

void Team::wait_for_exchange(Lock& lock) {
  exchange_ended_.wait_for(lock, kLongestWaitForNews);
  throw_if_interrupted();
  if (failure_) throw Error(*failure_);
}

void Team::wait_for_news() {
  Lock lock(mutex_);
  wait_for_exchange(lock);
}

bool Team::try_claim(WorkId work, Patience patience) {
  Lock lock(mutex_);
  if (claims_.is_taken(work, patience)) return false;
  claims_.want(work);
  request_exchange();

  try {
    while (true) {
      // An exchange that has already started posts a bulletin in which the work is not yet wanted.
      const uint64_t needed_exchange = started_exchanges_ + 1;
      while (last_successful_exchange_ < needed_exchange) wait_for_exchange(lock);

      const Claims::Decision decision = claims_.decide(work, patience);
      // The other job cannot decide until it sees that this job no longer wants the work.
      if (decision == Claims::Decision::Refused) request_exchange();
      if (decision != Claims::Decision::Undecided) return decision == Claims::Decision::Granted;
    }
  } catch (const Error&) {
    claims_.release(work, Ending::Abandoned);
    throw;
  }
}

void Team::hold(WorkId work) {
  const std::lock_guard lock(mutex_);
  claims_.hold(work);
  request_exchange();
}

void Team::release(WorkId work, Ending ending) {
  const std::lock_guard lock(mutex_);
  claims_.release(work, ending);
  request_exchange();
}

void Team::finish_compile(WorkId compile) {
  const std::lock_guard lock(mutex_);
  unpublished_compiles_.push_back(compile);
  if (unpublished_compiles_.size() == 1) releasing_thread_->submit([this] { release_published_compiles(); });
}

void Team::release_published_compiles() {
  Lock lock(mutex_);
  const std::vector<WorkId> compiles = std::exchange(unpublished_compiles_, {});
  lock.unlock();

  for (const std::future<void>& flush : shared_cache_.compiles().flush()) flush.wait();

  lock.lock();
  for (const WorkId compile : compiles) claims_.release(compile, Ending::Finished);
  request_exchange();
  lock.unlock();

  // Each flush costs a registry a dozen requests, so the next compiles are collected for a moment.
  std::this_thread::sleep_for(board_->shortest_interval());
}

bool Team::is_taken(WorkId work, Patience patience) const {
  const std::lock_guard lock(mutex_);
  return claims_.is_taken(work, patience);
}

bool Team::is_finished(WorkId work) const {
  const std::lock_guard lock(mutex_);
  return claims_.is_finished(work);
}

bool Team::has_failed(WorkId work) const {
  const std::lock_guard lock(mutex_);
  return claims_.has_failed(work);
}

void Team::set_share(WorkId step, Share share) {
  const std::lock_guard lock(mutex_);
  claims_.set_share(step, share);
}

std::vector<std::pair<std::string, Share>> Team::shares_of(WorkId step) const {
  const std::lock_guard lock(mutex_);
  return claims_.shares_of(step);
}

}  // namespace slipway::team
