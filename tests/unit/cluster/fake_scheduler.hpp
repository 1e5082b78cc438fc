#pragma once

// A scheduler and a clock that follow a script, so that hours of a cluster's life take no time.

#include <algorithm>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cluster/clock.hpp"
#include "cluster/scheduler.hpp"

namespace slipway::cluster {

class FakeClock final : public Clock {
 public:
  int64_t now() const override { return now_; }

  // A dispatcher that would wait for ever fails the test instead.
  void sleep(int64_t nanoseconds) override {
    now_ += nanoseconds;
    if (now_ > 3600 * kNanosecondsPerSecond) throw std::logic_error("the dispatcher never finishes");
  }

 private:
  int64_t now_ = 0;
};

// What one call of list() finds for a job.
struct Moment {
  JobState state = JobState::Running;
  std::string log;  // is appended to the job's log
  std::string wait_reason;
};

// The life of one submission. The job stays in its last moment.
using JobLife = std::vector<Moment>;

// Job ids count from 1. A job's log has the job's name as its path. A job array takes one life for each
// element.
class FakeScheduler final : public Scheduler {
 public:
  std::map<std::string, std::vector<JobLife>> lives;  // by job name, one life for each submission
  std::map<std::string, std::string> logs;
  std::vector<std::string> calls;  // every submission and cancellation
  int list_calls = 0;
  // These calls of list() throw. The first call has the number 1.
  int first_failing_list = 0;
  int last_failing_list = 0;

  // Adds a job that another build has submitted.
  void add_existing_job(const std::string& name, JobLife life) {
    jobs_.push_back({.id = std::to_string(++last_id_), .name = name, .life = std::move(life)});
  }

  JobId submit(const Submission& submission) override {
    std::string call = "submit " + submission.name;
    if (!submission.dependencies.empty()) call += " after " + join(submission.dependencies, ",");
    if (!submission.awaited_arrays.empty())
      call += " after any end of " + join(submission.awaited_arrays, ",");
    calls.push_back(call);

    std::vector<JobLife>& remaining_lives = lives[submission.name];
    if (remaining_lives.empty()) throw Error(Fault::Host, "refused " + submission.name);
    JobId id = std::to_string(++last_id_);
    for (unsigned index = 1; index <= submission.nodes; ++index) {
      jobs_.push_back({.id = id,
                       .index = submission.nodes > 1 ? index : kNoArrayIndex,
                       .name = submission.name,
                       .life = remaining_lives.at(0),
                       .submission = submission});
      remaining_lives.erase(remaining_lives.begin());
    }
    return id;
  }

  std::map<JobId, JobStatus> list() override {
    ++list_calls;
    if (list_calls >= first_failing_list && list_calls <= last_failing_list) {
      throw Error(Fault::Host, "the controller is down");
    }

    std::map<JobId, JobStatus> statuses;
    for (FakeJob& job : jobs_) {
      advance(job);
      if (job.current.state == JobState::Forgotten) continue;
      statuses[id_of_worker(job.id, job.index)] = {.name = job.name,
                                                   .state = job.current.state,
                                                   .state_name = "STATE",
                                                   .wait_reason = job.current.wait_reason};
    }
    return statuses;
  }

  void cancel(const JobId& id) override {
    calls.push_back("cancel " + id);
    for (FakeJob& job : jobs_) {
      if (job.id == id) job.current = {.state = JobState::Cancelled};
    }
  }

  void cancel_by_name(const std::string& name) override { calls.push_back("cancel " + name); }

  // The pieces are short, so that lines are cut in the middle.
  void read_log(const fs::path& log, uint64_t offset, const LogReceiver& receive) override {
    constexpr size_t kPieceSize = 17;
    const std::string& text = logs[log.string()];
    for (; offset < text.size(); offset += kPieceSize) receive(text.substr(offset, kPieceSize));
  }

  void clear_log(const fs::path& log) override { logs[log.string()].clear(); }

  SchedulerWording wording() const override {
    return {.name = "Fake",
            .how_to_raise_time_limit = "more time",
            .how_to_raise_memory = "more memory",
            .how_to_avoid_eviction = "another queue",
            .how_to_set_paths = "other paths"};
  }

 private:
  struct FakeJob {
    JobId id;
    unsigned index = kNoArrayIndex;
    std::string name;
    JobLife life;
    Submission submission;
    size_t next_moment = 0;
    Moment current{.state = JobState::Queued};
  };

  FakeJob& find(const JobId& id) { return *std::ranges::find(jobs_, id, &FakeJob::id); }

  // As in Slurm, a job waits for its dependencies, and is cancelled if a dependency ends without success.
  void advance(FakeJob& job) {
    if (has_ended(job.current.state) || job.next_moment == job.life.size()) return;
    for (const FakeJob& other : jobs_) {
      if (std::ranges::count(job.submission.awaited_arrays, other.id) > 0 && !has_ended(other.current.state))
        return;
    }
    for (const JobId& id : job.submission.dependencies) {
      const JobState state = find(id).current.state;
      if (state == JobState::Succeeded) continue;
      if (has_ended(state)) job.current = {.state = JobState::Cancelled};
      return;
    }
    job.current = job.life[job.next_moment];
    ++job.next_moment;
    logs[log_of_worker(job.name, job.index).string()] += job.current.log;
  }

  std::vector<FakeJob> jobs_;
  unsigned last_id_ = 0;
};

}  // namespace slipway::cluster
