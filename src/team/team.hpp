#pragma once

// One job's connection to its "team": the jobs that build one stage together. docs/nodes.md describes what
// users see, and claims.hpp says how the jobs divide the work.
//
// A thread posts this job's bulletin to the shared cache, and reads the bulletins of the other jobs. One such
// "exchange" serves all the claims that are under way.

#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/parallel.hpp"
#include "base/stopwatch.hpp"
#include "cache/shared_cache.hpp"
#include "team/claims.hpp"

namespace slipway::team {

struct Membership {
  Digest team;          // the same in all jobs of the team
  unsigned size = 1;    // how many jobs the team may have
  unsigned number = 1;  // of this job, from 1 to `size`
  std::string node;     // the name of this host
};

// Thread-safe. The functions that wait throw when interrupted, and during a long outage of the shared cache.
class Team {
 public:
  Team(cache::SharedCache& shared_cache, Membership membership);
  // Tells the other jobs that this job's claims have ended.
  ~Team();

  unsigned size() const { return membership_.size; }

  // These functions answer from the latest exchange. Claims explains them.
  bool is_taken(WorkId work, Patience patience) const;
  bool is_finished(WorkId work) const;
  bool has_failed(WorkId work) const;
  std::vector<std::pair<std::string, Share>> shares_of(WorkId step) const;

  // Returns after the next exchange, or after a moment at the latest.
  void wait_for_news();
  // Waits for at least one exchange. Returns whether this job now holds the work.
  bool try_claim(WorkId work, Patience patience);

  void hold(WorkId work);
  void release(WorkId work, Ending ending);
  // Releases a compile as finished, as soon as the results of this job's compiles are in the shared cache.
  void finish_compile(WorkId compile);
  void set_share(WorkId step, Share share);

 private:
  using Lock = std::unique_lock<std::mutex>;

  void exchange_until_stopped(const std::stop_token& stop);
  void exchange();
  void note_failed_exchange(const Error& error);
  void request_exchange();
  void wait_for_exchange(Lock& lock);
  void release_published_compiles();

  cache::SharedCache& shared_cache_;
  const Membership membership_;
  const std::unique_ptr<cache::BulletinBoard> board_;
  const std::chrono::milliseconds interval_;  // between two exchanges that nobody has requested

  // Only the exchanging thread uses these members.
  std::string posted_text_;
  std::map<unsigned, std::string> read_texts_;  // by job
  Stopwatch since_beat_;
  Stopwatch since_success_;

  mutable std::mutex mutex_;  // guards the members below, except for the threads
  std::condition_variable_any exchange_requested_;
  std::condition_variable exchange_ended_;
  Claims claims_;
  bool is_exchange_requested_ = false;
  uint64_t started_exchanges_ = 0;
  uint64_t last_successful_exchange_ = 0;
  std::optional<Error> failure_;
  std::vector<WorkId> unpublished_compiles_;

  std::optional<ThreadPool> releasing_thread_{std::in_place, 1};
  std::jthread exchanging_thread_;
};

}  // namespace slipway::team
