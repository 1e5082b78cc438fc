#pragma once

#include <nlohmann/json.hpp>

#include "engine/step.hpp"

namespace slipway::cluster {

// Shows a worker's steps as this build's own, from the JSON progress in its job's log, and keeps their times
// for the next estimate. The log may hold several runs of the job, each after a line {"event":"job"}.
class Relay {
 public:
  Relay(engine::Engine& engine, const plan::Graph& graph, fs::path log)
      : engine_(engine), graph_(graph), log_(std::move(log)) {}

  // Reads what was added. Slurm's own lines go to `job`.
  void follow(const events::Tasks::Running& job);
  // The job has ended, and with it any step that was still running. The next run starts clean.
  void end_run();

  // Of the latest run.
  bool has_succeeded() const { return has_succeeded_; }
  const std::optional<Error>& failure() const { return failure_; }
  size_t steps_done() const { return steps_done_; }

 private:
  struct Shown {
    events::Task task;
    const plan::Stage* stage = nullptr;
    std::unique_ptr<events::Tasks::Running> running;
    int64_t began = now();

    const plan::Step& step() const { return stage->steps[task.step - 1]; }
  };

  void handle(const nlohmann::json& event, const events::Tasks::Running& job);
  void begin(const nlohmann::json& event);
  void finish(Shown& shown, const nlohmann::json& event);
  events::Tasks::Running& show(Shown& shown);

  engine::Engine& engine_;
  const plan::Graph& graph_;
  fs::path log_;
  uint64_t offset_ = 0;
  std::string unfinished_line_;
  std::map<int, Shown> tasks_;
  std::optional<Place> failed_at_;
  std::optional<Error> failure_;
  bool has_succeeded_ = false;
  size_t steps_done_ = 0;
};

}  // namespace slipway::cluster
