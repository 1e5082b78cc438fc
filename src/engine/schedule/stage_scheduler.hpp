#pragma once

// Decides when each stage of a build graph goes on, and on which thread.
//
// A stage whose next step needs an unfinished stage is set aside, and holds no thread. So a chain of stages
// runs on the caller's thread alone, and any number of stages can be built with a bounded number of threads.

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "plan/graph.hpp"

namespace slipway::engine {

class StageScheduler {
 public:
  // The smallest piece of work that is scheduled.
  struct Work {
    size_t stage = 0;
    std::optional<size_t> step;  // unset for the stage's FROM, which is handled before the first step
  };
  // Does the work, and returns whether it has succeeded. Must not throw.
  // All the stages that the work needs have been built. Calls for different stages may overlap.
  using Worker = std::function<bool(const Work&)>;

  explicit StageScheduler(const plan::Graph& graph) : graph_(graph), stages_(graph.stages.size()) {}

  // Builds the stages, with at most `most_at_once` calls of `worker` at a time.
  // `stages` must include all stages that its members need. Stages that an earlier call has ended are
  // skipped. A stage ends early when its work fails, or when its next step needs a stage that has ended
  // early. If no further thread can be started, the existing threads do all the work.
  void run(const std::set<size_t>& stages, size_t most_at_once, const Worker& worker);

 private:
  enum class Status { Unfinished, Built, Failed };
  struct Progress {
    Status status = Status::Unfinished;
    size_t works_done = 0;
    std::vector<size_t> waiting_stages;  // the stages that have been set aside until this stage ends
  };

  void serve(const Worker& worker) noexcept;

  // These functions are called with the mutex held.
  Work next_work(size_t stage) const;
  std::optional<size_t> find_unbuilt_input(const Work& work) const;
  void continue_stage(size_t stage, std::unique_lock<std::mutex>& lock, const Worker& worker);
  void end_stage(size_t stage, Status status);
  void call_another_thread(const Worker& worker);

  const plan::Graph& graph_;

  std::mutex mutex_;  // guards all the members below
  std::condition_variable queue_changed_;
  std::vector<Progress> stages_;  // indexed like graph_.stages
  std::deque<size_t> queue_;      // the stages that may be able to go on
  size_t unfinished_count_ = 0;
  size_t idle_threads_ = 0;  // includes the threads that are still starting
  size_t threads_allowed_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace slipway::engine
