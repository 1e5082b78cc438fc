#include "cluster/relay.hpp"

#include <fcntl.h>

#include "base/text.hpp"
#include "engine/schedule/builder.hpp"
#include "engine/schedule/step_history.hpp"

namespace slipway::cluster {

void Relay::follow(const events::Tasks::Running& job) {
  // Opened anew each time, since that is when NFS looks for changes.
  const Fd file(::open(log_.c_str(), O_RDONLY | O_CLOEXEC), log_);
  std::vector<char> buffer(256 * kKiB);
  while (const size_t count = file ? file.read_at(buffer, offset_) : 0) {
    offset_ += count;
    std::vector<std::string> lines = split(unfinished_line_.append(buffer.data(), count), '\n');
    unfinished_line_ = lines.back();
    lines.pop_back();
    for (const std::string& line : lines) {
      const nlohmann::json event = nlohmann::json::parse(line, nullptr, false);
      if (event.contains("event")) handle(event, job);
      if (!event.contains("event") && !line.empty()) job.print(line + "\n");
    }
  }
  // One that has gone on for a moment is no hit.
  for (auto& task : tasks_) {
    if (now() - task.second.began > kNanosecondsPerSecond) show(task.second);
  }
}

void Relay::handle(const nlohmann::json& event, const events::Tasks::Running& job) {
  const std::string kind = event.value("event", "");
  const auto task = tasks_.find(event.value("task", 0));
  if (kind == "job") {
    end_run();
    job.print("running on " + event.value("node", "") + "\n");
  } else if (kind == "done") {
    has_succeeded_ = true;
  } else if (kind == "started") {
    begin(event);
  } else if (kind == "warning") {
    engine_.tasks.warn({event.value("message", ""), std::nullopt, event.value("remedy", "")});
  } else if (kind == "error") {
    failure_ = Error(static_cast<Fault>(event.value("status", 3)), event.value("message", ""))
                   .remedy(event.value("remedy", ""));
    if (failed_at_) failure_->locate(*failed_at_);
  } else if (task == tasks_.end()) {
    return;
  } else if (kind == "output") {
    show(task->second).print(event.value("text", ""));
  } else if (kind == "finished") {
    finish(task->second, event);
    tasks_.erase(task);
  }
}

// The worker has only the rendered Dockerfile, so titles and places are taken from our own graph.
void Relay::begin(const nlohmann::json& event) {
  Shown& shown = tasks_[event.value("task", 0)];
  shown = {{.title = event.value("title", "")}};
  const auto stage = std::ranges::find(graph_.stages, event.value("stage", ""), &plan::Stage::name);
  const size_t number = event.value("step", size_t{0});
  if (stage == graph_.stages.end() || number == 0 || number > stage->steps.size()) return;
  shown.stage = &*stage;
  shown.task = engine::task_of(graph_, *stage, number - 1);
}

events::Tasks::Running& Relay::show(Shown& shown) {
  if (shown.running) return *shown.running;
  shown.running.reset(new events::Tasks::Running(engine_.tasks.start(shown.task)));
  if (shown.stage == nullptr) return *shown.running;
  engine_.shown_steps.emplace(shown.stage->name, shown.task.step - 1);
  const engine::StepHistory last = engine::StepHistory::of(
      engine_.store, engine::place_of(engine_.options.project, *shown.stage, shown.task.step - 1));
  shown.running->change([&](events::Task& task) { task.expected_seconds = last.seconds; });
  return *shown.running;
}

void Relay::finish(Shown& shown, const nlohmann::json& event) {
  const std::string outcome = event.value("outcome", "");
  // Every job passes through the stages below its own, and they are shown once.
  if (outcome == "cached" && !shown.running) return;
  events::Tasks::Running& running = show(shown);
  const engine::StepHistory used{std::max(event.value("seconds", 0.0), 0.001),
                                 event.value("cpu_seconds", 0.0), event.value("peak_memory", uint64_t{0})};
  running.change([&](events::Task& task) {
    task.cpu_seconds = used.cpu_seconds;
    task.peak_memory = used.peak_memory;
  });
  running.succeed(outcome == "done"     ? events::Outcome::Done
                  : outcome == "cached" ? events::Outcome::Cached
                  : outcome == "failed" ? events::Outcome::Failed
                                        : events::Outcome::Interrupted);
  if (shown.stage == nullptr) return;
  if (outcome == "failed" && !failed_at_) failed_at_ = shown.step().place;
  if (outcome != "done") return;
  ++steps_done_;
  if (std::holds_alternative<plan::Run>(shown.step().action))
    used.save(engine_.store, engine::place_of(engine_.options.project, *shown.stage, shown.task.step - 1));
}

void Relay::end_run() {
  for (auto& task : tasks_) show(task.second).succeed(events::Outcome::Interrupted);
  tasks_.clear();
  failed_at_.reset();
  failure_.reset();
  has_succeeded_ = false;
  steps_done_ = 0;
}

}  // namespace slipway::cluster
