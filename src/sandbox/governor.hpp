#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "base/parallel.hpp"
#include "sandbox/budget.hpp"
#include "sandbox/container.hpp"
#include "sandbox/pausing.hpp"
#include "sandbox/process_table.hpp"

namespace slipway::sandbox {

// How carefully to run a step.
struct OomRetryPolicy {
  std::map<std::string, uint64_t> peaks;  // of its programs, the last time
  unsigned most_running = 0;              // of its large processes; 0 is any number
  bool alone = false;                     // with no other step beside it
};

// What a step used.
struct Usage {
  ExitResult ending;
  uint64_t peak = 0;  // of all its processes together
  std::map<std::string, uint64_t> peaks;
  unsigned most_paused = 0;
  unsigned most_running = 0;
  // If it ran out of memory: it is ended, and its status means nothing.
  struct Shortage {
    std::string program;  // the largest then
    uint64_t memory = 0;
    bool was_alone = false;  // other processes held next to nothing
  };
  std::optional<Shortage> shortage;
};

// Keeps all the containers of a build within its budget, by pausing their processes as pausing.hpp decides.
// It needs no cgroup. A paused process cannot stay behind, since it ends with its container. Safe across
// threads.
class Governor {
 public:
  explicit Governor(Budget budget) : budget_(budget), policy_(budget.memory, budget.cpus) {}

  const Budget& budget() const { return budget_; }
  // `paused` hears how many of its processes are, when that changes.
  Usage run(const Container& container, const OomRetryPolicy& retry_policy,
            const std::function<void(std::string_view)>& output, const std::function<void(unsigned)>& paused);

 private:
  struct Step : MemoryProfile {
    pid_t supervisor = 0;  // 0 unless it is running
    bool alone = false;
    Usage usage;
    uint64_t memory = 0;
    uint64_t ticks = 0;
    unsigned paused = 0;
    std::function<void(unsigned)> tell;
    std::future<void> told;
    Job lost;  // its largest process that ended lately, and when, as `born`
    double started = 0;
    double looked = 0;
  };
  struct Process : Job {
    Step* owner = nullptr;
    pid_t parent_id = 0;
    uint64_t inherited = 0;
    uint64_t mark = 0;  // its size when it last grew or shrank
    uint64_t peak = 0;
    uint64_t ticks = 0;
    bool is_stopped = false;  // by us
    bool stands_still = false;
    bool is_above_a_stop = false;  // we have stopped one of its descendants at some time
  };

  std::list<Step>::iterator admit(const OomRetryPolicy& retry_policy);
  void serve(const std::stop_token& stop);
  // Returns the seconds until the next look.
  double look();
  void update(pid_t pid, Step& step, double now);
  void forget(const Process& process, double now);
  void wake_followers();
  void notice_kills(double now);
  void enforce();
  void end_for_shortage(Step& step, const Job& largest, uint64_t all);

  Budget budget_;
  PausingPolicy policy_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::list<Step> steps_;
  bool has_started_ = false;
  unsigned waiting_alone_ = 0;
  ProcessTable table_;
  std::map<pid_t, Process> processes_;
  uint64_t held_ = 0;
  uint64_t held_before_ = 0;  // at the look before
  uint64_t held_at_kill_ = 0;
  uint64_t ceiling_ = 0;
  double ceiling_read_ = -1;
  std::optional<KillCounter> counter_;
  uint64_t kills_ = 0;
  double killed_at_ = -1;  // while a kill has not been laid at a step's door
  ThreadPool teller_{1};   // a terminal that blocks must not hold up the looks
  std::jthread thread_;
};

}  // namespace slipway::sandbox
