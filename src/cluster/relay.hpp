#pragma once

// Shows the steps of a cluster job as if the steps ran in this process. They really run in a worker, which is
// a Slipway process on another node.
//
// A worker prints its progress as JSON events, one on each line, into its job's log. A Relay parses the log,
// and repeats the events to this build's progress display, in which each item is called a task. The Relay
// also notes how the worker's run has ended.
//
// A job that is requeued or submitted again appends to the same log, so a log may hold several runs.

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "cluster/clock.hpp"
#include "engine/schedule/step_history.hpp"
#include "events/tasks.hpp"
#include "plan/graph.hpp"

namespace slipway::cluster {

// What this host remembers about steps that run on other nodes. `step` is an index into Stage::steps.
class StepRecords {
 public:
  virtual ~StepRecords() = default;

  // Notes that the step has been shown, so that the local build does not show the step again as a cache hit.
  virtual void mark_shown(const plan::Stage& stage, size_t step) = 0;
  // How long the step's last run took, or 0 if there is no record.
  virtual double last_seconds(const plan::Stage& stage, size_t step) = 0;
  // Keeps what a RUN has used, for the next estimate and the size of the next job.
  virtual void save_usage(const plan::Stage& stage, size_t step, const engine::StepHistory& usage) = 0;
};

// The objects that all relays of a build share. The objects must outlive the relays.
struct RelayServices {
  const plan::Graph& graph;
  events::Tasks& tasks;
  StepRecords& records;
  Clock& clock;
};

class Relay {
 public:
  explicit Relay(const RelayServices& services) : services_(services) {}

  // Parses the next bytes of the log, which may end in the middle of a line.
  // Lines that are not events, such as the scheduler's own messages, become output of `job_task`.
  void consume(std::string_view data, const events::Tasks::Running& job_task);
  uint64_t bytes_consumed() const { return bytes_consumed_; }

  // Shows the tasks that have run too long to be cache hits, even if the tasks have printed nothing.
  void show_slow_tasks();
  // Shows all unfinished tasks as interrupted, and forgets the result of the run.
  void end_run();

  // The result of the latest run.
  bool has_succeeded() const { return has_succeeded_; }
  const std::optional<Error>& failure() const { return failure_; }
  size_t finished_steps() const { return finished_steps_; }

 private:
  // A task that the worker has started, and not yet finished.
  struct RemoteTask {
    events::Task description;
    const plan::Stage* stage = nullptr;  // null if the task is not a step
    int64_t started_at = 0;
    std::unique_ptr<events::Tasks::Running> local_task;  // null until the task is shown

    size_t step_index() const { return description.step - 1; }
  };

  void handle_event(const nlohmann::json& event, const events::Tasks::Running& job_task);
  void record_error(const nlohmann::json& event);
  RemoteTask describe_task(const nlohmann::json& event) const;
  void finish_task(RemoteTask& task, const nlohmann::json& event);
  events::Tasks::Running& show(RemoteTask& task);

  RelayServices services_;
  uint64_t bytes_consumed_ = 0;
  std::string partial_line_;

  // The state of the latest run.
  std::map<int, RemoteTask> remote_tasks_;  // by the worker's task id
  std::optional<SourceLocation> first_failed_step_;
  std::optional<Error> failure_;
  bool has_succeeded_ = false;
  size_t finished_steps_ = 0;
};

}  // namespace slipway::cluster
