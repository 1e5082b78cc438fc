#pragma once

// When each task of a build ran, and the reports that are derived from those times.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "events/listener.hpp"

namespace slipway::driver {

struct Timeline {
  // One task. The times are in seconds since the start of the build.
  struct Entry {
    events::Task task;
    double start = 0;
    double end = 0;
    std::optional<events::Outcome> outcome;  // unset if the task is running, or if the build was killed

    // False for work outside the stages, such as a pull or the export.
    bool is_step() const { return task.step > 0; }
    // Whether the task failed, was interrupted, or has not ended.
    bool is_unfinished() const {
      return outcome != events::Outcome::Done && outcome != events::Outcome::Cached;
    }
    bool is_hidden(events::InternalSteps internal_steps) const {
      return internal_steps == events::InternalSteps::Hidden && task.is_internal &&
             outcome != events::Outcome::Failed;
    }
  };

  // The totals over the steps of one stage.
  struct StageTotals {
    std::string name;
    double seconds = 0;  // excludes the time spent waiting for other stages
    double cpu_seconds = 0;
    uint64_t peak_memory = 0;
    int steps = 0;
    int cached_steps = 0;
  };

  // A part of the critical path.
  struct PathSegment {
    std::string name;  // a stage, or the first word of the title of a task that belongs to no stage
    double seconds = 0;

    bool operator==(const PathSegment&) const = default;
  };

  // In the order in which the stages started.
  std::vector<StageTotals> stage_totals() const;

  // What the compile cache has done in all steps together.
  events::CompileStatistics compile_totals() const;

  // The chain of tasks that determined the build's duration, in chronological order.
  // Each task on the chain had to wait for the previous task.
  std::vector<PathSegment> critical_path() const;

  // The table that is shown at the end of a build. Empty if no step started.
  std::string summary(events::InternalSteps internal_steps = events::InternalSteps::Hidden) const;

  // JSON in the Trace Event Format, which Perfetto and chrome://tracing display.
  std::string trace_json() const;

  uint64_t build = 0;            // the build's number, as `slipway logs` shows it
  double seconds = 0;            // the duration of the whole build
  std::map<int, Entry> entries;  // by task ID
};

}  // namespace slipway::driver
