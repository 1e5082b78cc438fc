// Reads the log of a job on another node, and shows the job's steps as if they ran in this process. The log
// is written by the job's script and by its worker, the Slipway process that builds a stage. A "task" is one
// item of the progress display, such as a step or a download.
//
// The events in a job's log, by the value of their key "event":
//
//   job                        from the job's script: a run begins, on the node "node"
//   started, output, finished  from the worker: the life of the task whose id is "task"
//   compiles                   from the worker: the figures of a step that runs on several nodes
//   warning, error             from the worker; an error is the worker's last event
//   done                       from the job's script: the worker has succeeded

#include "cluster/relay.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <vector>

#include "base/text.hpp"
#include "engine/schedule/builder.hpp"
#include "events/compile_report.hpp"

namespace slipway::cluster {
namespace {

// A recorded time of 0 would mean that the step has no record.
constexpr double kShortestRecordedSeconds = 0.001;

events::Outcome parse_outcome(const std::string& name) {
  if (name == "done") return events::Outcome::Done;
  if (name == "cached") return events::Outcome::Cached;
  if (name == "failed") return events::Outcome::Failed;
  return events::Outcome::Interrupted;
}

PartEnding parse_ending(const nlohmann::json& event) {
  PartEnding ending{.outcome = parse_outcome(event.value("outcome", "")),
                    .usage = {.seconds = std::max(event.value("seconds", 0.0), kShortestRecordedSeconds),
                              .cpu_seconds = event.value("cpu_seconds", 0.0),
                              .peak_memory = event.value("peak_memory", uint64_t{0})},
                    .compiles = events::compiles_of_event(event),
                    .shared_attempt = event.value("shared_attempt", "")};
  ending.usage.compiles = engine::CompileTimes::of(ending.compiles, ending.usage.seconds);
  return ending;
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
  for (const auto& [id, part] : running_parts_) part.task->show_if_slow();
}

void Relay::show_failure() {
  if (first_failed_step_) first_failed_step_->task->end_like_part(first_failed_step_->index);
}

void Relay::end_run() {
  for (const auto& [id, part] : running_parts_) part.task->end_part(part.index, {});
  running_parts_.clear();
  first_failed_step_.reset();
  failure_.reset();
  has_succeeded_ = false;
  finished_steps_ = 0;
}

void Relay::handle_event(const nlohmann::json& event, const events::Tasks::Running& job_task) {
  const std::string kind = event.value("event", "");
  if (kind == "job") {
    end_run();
    node_ = event.value("node", "");
    job_task.print("running on " + node_ + "\n");
  } else if (kind == "done") {
    has_succeeded_ = true;
  } else if (kind == "warning") {
    tasks_.warn_once({.message = event.value("message", ""), .remedy = event.value("remedy", "")});
  } else if (kind == "error") {
    record_error(event);
  } else {
    handle_task_event(kind, event);
  }
}

void Relay::handle_task_event(const std::string& kind, const nlohmann::json& event) {
  const int task_id = event.value("task", 0);
  if (kind == "started") running_parts_[task_id] = start_part(event);
  if (!running_parts_.contains(task_id)) return;

  const PartOfTask part = running_parts_.at(task_id);
  if (kind == "output") {
    part.task->print(part.index, event.value("text", ""));
  } else if (kind == "compiles") {
    part.task->show_compiles(part.index, events::compiles_of_event(event));
  } else if (kind == "finished") {
    finish_part(part, event);
    running_parts_.erase(task_id);
  }
}

void Relay::record_error(const nlohmann::json& event) {
  // The values of Fault are the worker's exit statuses.
  const auto fault = static_cast<Fault>(event.value("status", static_cast<int>(Fault::Host)));
  failure_ = Error(fault, event.value("message", "")).remedy(event.value("remedy", ""));
  if (first_failed_step_) failure_->locate(first_failed_step_->task->step()->place);
}

// The user may have written a stack file, a TOML description of the image from which the Dockerfile is
// generated. A worker has only that Dockerfile. So a step's title and source location are taken from this
// build's own graph.
Relay::PartOfTask Relay::start_part(const nlohmann::json& event) {
  const plan::Graph& graph = services_.graph;
  const auto stage = std::ranges::find(graph.stages, event.value("stage", ""), &plan::Stage::name);
  const size_t step_number = event.value("step", size_t{0});  // counted from 1
  const bool is_step = stage != graph.stages.end() && step_number > 0 && step_number <= stage->steps.size();

  std::shared_ptr<MergedTask> task;
  if (is_step) {
    task = tasks_.find_or_add(worker_, engine::task_of(graph, *stage, step_number - 1), &*stage);
  } else {
    task = tasks_.find_or_add(worker_, {.title = event.value("title", "")}, /*stage=*/nullptr);
  }
  return {.task = task, .index = task->add_part(node_)};
}

void Relay::finish_part(const PartOfTask& part, const nlohmann::json& event) {
  const PartEnding ending = parse_ending(event);
  part.task->end_part(part.index, ending);
  if (part.task->step() == nullptr) return;

  if (ending.outcome == events::Outcome::Failed && !first_failed_step_) first_failed_step_ = part;
  if (ending.outcome == events::Outcome::Done) ++finished_steps_;
}

}  // namespace slipway::cluster
