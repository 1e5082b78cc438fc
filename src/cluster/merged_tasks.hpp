#pragma once

// Shows each task of a cluster job once, although the job may run on several nodes at once. A "task" is one
// item of the progress display, such as a step. Each worker that reports the task has a "part" in the task.
//
// The output comes from the first part that prints anything, the "speaker". Another part takes over if the
// speaker is lost, or if that part is the one whose success or failure ends the task.
//
// Every worker passes through the stages that its own stage needs, and finds their steps in the cache. So a
// task stays hidden until the task proves to be more than a cache hit.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "cluster/relay_services.hpp"

namespace slipway::cluster {

// How a worker has ended its part.
struct PartEnding {
  events::Outcome outcome = events::Outcome::Interrupted;
  engine::StepHistory usage;
  events::CompileStatistics compiles;
  std::string shared_attempt;  // see events::Task
};

class MergedTask {
 public:
  // `stage` is null unless the task is a step.
  MergedTask(const RelayServices& services, events::Task description, const plan::Stage* stage);

  // Returns the index of the new part, for the functions below.
  size_t add_part(std::string node);
  void print(size_t part, std::string_view text);
  void show_compiles(size_t part, const events::CompileStatistics& compiles);
  // A failure ends the task only if no other part goes on, since the scheduler may have killed the part.
  void end_part(size_t part, PartEnding ending);
  // Ends the task as the part has ended, whatever the other parts do.
  void end_like_part(size_t part);

  // Shows the task if it has run too long to be a cache hit.
  void show_if_slow();
  bool has_ended() const { return has_ended_; }
  // Whether the user has seen the task come to a good end.
  bool was_shown_to_succeed() const { return was_shown_to_succeed_; }
  // Null unless the task is a step.
  const plan::Step* step() const;

 private:
  struct Part {
    std::string node;
    uint64_t output_size = 0;
    std::string last_output;
    std::optional<PartEnding> ending;
  };

  events::Tasks::Running& show();
  void hand_over_to(size_t part, bool needs_whole_tail);
  size_t decisive_part(size_t last_part) const;

  RelayServices services_;
  events::Task description_;
  const plan::Stage* stage_;
  int64_t started_at_;
  std::vector<Part> parts_;
  std::optional<size_t> speaker_;
  uint64_t shown_output_size_ = 0;
  std::unique_ptr<events::Tasks::Running> local_task_;  // null until the task is shown, and after its end
  bool has_ended_ = false;
  bool was_shown_to_succeed_ = false;
};

// The tasks of one job.
class MergedTasks {
 public:
  explicit MergedTasks(const RelayServices& services) : services_(services) {}

  // The task in which the worker with the number `worker` is starting a part.
  std::shared_ptr<MergedTask> find_or_add(unsigned worker, events::Task description,
                                          const plan::Stage* stage);
  // Several workers give the same warnings.
  void warn_once(const Warning& warning);

 private:
  struct Entry {
    std::shared_ptr<MergedTask> task;
    std::vector<unsigned> workers;
  };

  RelayServices services_;
  std::map<std::tuple<std::string, int, std::string>, Entry> latest_;  // by stage, step and title
  std::set<std::string> warnings_;
};

}  // namespace slipway::cluster
