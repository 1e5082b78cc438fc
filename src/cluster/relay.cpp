// Reads the log of a job on another node, and shows the job's steps as if they ran in this process. The log
// is written by the job's script and by its worker, the Slipway process that builds a stage. A "task" is one
// item of the progress display, such as a step or a download.
//
// The events in a job's log, by the value of their key "event":
//
//   job                        from the job's script: a run begins, on the node "node"
//   started, output, finished  from the worker: the life of the task whose id is "task"
//   warning, error             from the worker; an error is the worker's last event
//   done                       from the job's script: the worker has succeeded
//
// Every worker passes through the stages that its own stage needs, and finds their steps in the cache. To
// show each step only once, a task stays hidden until the task proves to be more than a cache hit.

#include "cluster/relay.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <variant>
#include <vector>

#include "base/text.hpp"
#include "base/units.hpp"
#include "engine/schedule/builder.hpp"
#include "events/compile_report.hpp"

namespace slipway::cluster {
namespace {

// A task that has run for longer than this is shown, even if it has printed nothing. A shorter time shows a
// silent step sooner, but also shows more of the slow cache hits.
constexpr int64_t kLongestCacheHit = kNanosecondsPerSecond;
// A recorded time of 0 would mean that the step has no record.
constexpr double kShortestRecordedSeconds = 0.001;

events::Outcome parse_outcome(const std::string& name) {
  if (name == "done") return events::Outcome::Done;
  if (name == "cached") return events::Outcome::Cached;
  if (name == "failed") return events::Outcome::Failed;
  return events::Outcome::Interrupted;
}

engine::StepHistory parse_usage(const nlohmann::json& event) {
  return {.seconds = std::max(event.value("seconds", 0.0), kShortestRecordedSeconds),
          .cpu_seconds = event.value("cpu_seconds", 0.0),
          .peak_memory = event.value("peak_memory", uint64_t{0})};
}

}  // namespace

void Relay::consume(std::string_view data, const events::Tasks::Running& job_task) {
  if (data.empty()) return;
  bytes_consumed_ += data.size();
  partial_line_.append(data);

  std::vector<std::string> lines = split(partial_line_, '\n');
  partial_line_ = lines.back();
  lines.pop_back();

  for (const std::string& line : lines) {
    const nlohmann::json event = nlohmann::json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (event.contains("event")) {
      handle_event(event, job_task);
    } else if (!line.empty()) {
      job_task.print(line + "\n");
    }
  }
}

void Relay::show_slow_tasks() {
  for (auto& [id, task] : remote_tasks_) {
    if (services_.clock.now() - task.started_at > kLongestCacheHit) show(task);
  }
}

void Relay::end_run() {
  for (auto& [id, task] : remote_tasks_) show(task).succeed(events::Outcome::Interrupted);
  remote_tasks_.clear();
  first_failed_step_.reset();
  failure_.reset();
  has_succeeded_ = false;
  finished_steps_ = 0;
}

void Relay::handle_event(const nlohmann::json& event, const events::Tasks::Running& job_task) {
  const std::string kind = event.value("event", "");
  const int task_id = event.value("task", 0);
  const bool is_known_task = remote_tasks_.contains(task_id);

  if (kind == "job") {
    end_run();
    job_task.print("running on " + event.value("node", "") + "\n");
  } else if (kind == "done") {
    has_succeeded_ = true;
  } else if (kind == "warning") {
    services_.tasks.warn({.message = event.value("message", ""), .remedy = event.value("remedy", "")});
  } else if (kind == "error") {
    record_error(event);
  } else if (kind == "started") {
    remote_tasks_[task_id] = describe_task(event);
  } else if (kind == "output" && is_known_task) {
    show(remote_tasks_.at(task_id)).print(event.value("text", ""));
  } else if (kind == "finished" && is_known_task) {
    finish_task(remote_tasks_.at(task_id), event);
    remote_tasks_.erase(task_id);
  }
}

void Relay::record_error(const nlohmann::json& event) {
  // The values of Fault are the worker's exit statuses.
  const auto fault = static_cast<Fault>(event.value("status", static_cast<int>(Fault::Host)));
  failure_ = Error(fault, event.value("message", "")).remedy(event.value("remedy", ""));
  if (first_failed_step_) failure_->locate(*first_failed_step_);
}

// The user may have written a stack file, a TOML description of the image from which the Dockerfile is
// generated. A worker has only that Dockerfile. So a step's title and source location are taken from this
// build's own graph.
Relay::RemoteTask Relay::describe_task(const nlohmann::json& event) const {
  RemoteTask task{.description = {.title = event.value("title", "")}, .started_at = services_.clock.now()};

  const plan::Graph& graph = services_.graph;
  const auto stage = std::ranges::find(graph.stages, event.value("stage", ""), &plan::Stage::name);
  const size_t step_number = event.value("step", size_t{0});  // counted from 1
  const bool is_step = stage != graph.stages.end() && step_number > 0 && step_number <= stage->steps.size();
  if (is_step) {
    task.stage = &*stage;
    task.description = engine::task_of(graph, *stage, step_number - 1);
  }
  return task;
}

void Relay::finish_task(RemoteTask& task, const nlohmann::json& event) {
  const events::Outcome outcome = parse_outcome(event.value("outcome", ""));
  const bool is_hidden_cache_hit = outcome == events::Outcome::Cached && !task.local_task;
  if (is_hidden_cache_hit) return;

  events::Tasks::Running& local_task = show(task);
  const engine::StepHistory usage = parse_usage(event);
  local_task.change([&](events::Task& description) {
    description.cpu_seconds = usage.cpu_seconds;
    description.peak_memory = usage.peak_memory;
    description.compiles = events::compiles_of_event(event);
  });
  local_task.succeed(outcome);
  if (task.stage == nullptr) return;

  const plan::Step& step = task.stage->steps[task.step_index()];
  if (outcome == events::Outcome::Failed && !first_failed_step_) first_failed_step_ = step.place;
  if (outcome != events::Outcome::Done) return;

  ++finished_steps_;
  if (std::holds_alternative<plan::Run>(step.action)) {
    services_.records.save_usage(*task.stage, task.step_index(), usage);
  }
}

// Returns the local task that stands for a remote task. The first call starts the local task.
events::Tasks::Running& Relay::show(RemoteTask& task) {
  if (task.local_task) return *task.local_task;

  task.local_task = services_.tasks.start_on_heap(task.description);
  if (task.stage != nullptr) {
    services_.records.mark_shown(*task.stage, task.step_index());
    const double seconds = services_.records.last_seconds(*task.stage, task.step_index());
    task.local_task->change([&](events::Task& description) { description.expected_seconds = seconds; });
  }
  return *task.local_task;
}

}  // namespace slipway::cluster
