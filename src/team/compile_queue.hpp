#pragma once

// Decides when each compile of a spread step may run in this job. A "spread" step runs in every job of a team
// at once, and the jobs divide its compiles.
//
// The step's build tool starts far more compiles than this job has cores (compiles/build_tools.hpp). Each
// compile that misses the cache waits in this queue. A free core goes to the oldest compile that no other
// job has claimed. So a job claims only what it runs at once, and a job that dies loses only those compiles.

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "base/stopwatch.hpp"
#include "compiles/service.hpp"
#include "team/team.hpp"

namespace slipway::team {

// Thread-safe. compiles::Service explains await_turn(), end_turn() and end_waits().
class CompileQueue {
 public:
  // From the first compile on, the job holds the work `sign_of_compiles`. The other jobs watch for that work,
  // and start the step too when they see it held.
  CompileQueue(Team& team, unsigned cores, WorkId sign_of_compiles);
  ~CompileQueue();

  compiles::Turn await_turn(const compiles::TurnRequest& request);
  void end_turn(uint64_t ticket, compiles::TurnEnding ending);
  void end_waits();
  // Abandons all compiles. Call when the step's container has ended.
  void clear();

  // Whether a make without parallel jobs has cost more time than running the step again would.
  bool is_held_up_by_serial_make() const;

 private:
  enum class State {
    Waiting,
    LookingAgain,  // another job has finished the compile
    Claiming,      // has a core, and needs the claim
    Running,       // has a core
  };
  struct Entry {
    compiles::TurnRequest request;
    State state = State::Waiting;
    bool needs_claim = true;
    bool has_claim = false;
    Stopwatch age;
    std::condition_variable state_changed;

    WorkId work() const { return request.key.prefix(); }
    bool has_core() const { return state == State::Claiming || state == State::Running; }
  };

  // These functions need the mutex.
  std::list<Entry>::iterator find(uint64_t ticket);
  Entry& find_or_add(const compiles::TurnRequest& request);
  void advance_entries();
  State next_state(Entry& entry, bool is_core_free) const;
  void claim(Entry& entry, std::unique_lock<std::mutex>& lock);

  void follow_team(const std::stop_token& stop);

  Team& team_;
  const unsigned cores_;
  const WorkId sign_of_compiles_;

  mutable std::mutex mutex_;  // guards the members below, except for the thread
  std::list<Entry> entries_;  // the oldest first
  bool has_had_compiles_ = false;
  bool has_container_ended_ = false;
  bool is_alone_ = false;  // the team cannot be reached, so this job compiles everything
  double seconds_under_serial_make_ = 0;
  double other_seconds_ = 0;

  std::jthread following_thread_;
};

}  // namespace slipway::team
