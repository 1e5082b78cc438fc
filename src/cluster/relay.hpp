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
#include "cluster/merged_tasks.hpp"

namespace slipway::cluster {

class Relay {
 public:
  // `tasks` are shared by the relays of all workers of one job. `worker` is the index in the job array.
  Relay(const RelayServices& services, MergedTasks& tasks, unsigned worker)
      : services_(services), tasks_(tasks), worker_(worker) {}

  // Parses the next bytes of the log, which may end in the middle of a line.
  // Lines that are not events, such as the scheduler's own messages, become output of `job_task`.
  void consume(std::string_view data, const events::Tasks::Running& job_task);
  uint64_t bytes_consumed() const { return bytes_consumed_; }

  // Shows the tasks that have run too long to be cache hits, even if the tasks have printed nothing.
  void show_slow_tasks();
  // Shows the task that has failed in this worker as failed, even if other workers are still at it.
  void show_failure();
  // Ends this worker's parts in all unfinished tasks, and forgets the result of the run.
  void end_run();

  // The result of the latest run.
  bool has_succeeded() const { return has_succeeded_; }
  const std::optional<Error>& failure() const { return failure_; }
  size_t finished_steps() const { return finished_steps_; }

 private:
  struct PartOfTask {
    std::shared_ptr<MergedTask> task;
    size_t index = 0;
  };

  void handle_event(const nlohmann::json& event, const events::Tasks::Running& job_task);
  void handle_task_event(const std::string& kind, const nlohmann::json& event);
  void record_error(const nlohmann::json& event);
  PartOfTask start_part(const nlohmann::json& event);
  void finish_part(const PartOfTask& part, const nlohmann::json& event);

  RelayServices services_;
  MergedTasks& tasks_;
  unsigned worker_;
  uint64_t bytes_consumed_ = 0;
  std::string partial_line_;

  // The state of the latest run.
  std::string node_;
  std::map<int, PartOfTask> running_parts_;  // by the worker's task id
  std::optional<PartOfTask> first_failed_step_;
  std::optional<Error> failure_;
  bool has_succeeded_ = false;
  size_t finished_steps_ = 0;
};

}  // namespace slipway::cluster
