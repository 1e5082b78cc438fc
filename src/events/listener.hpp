#pragma once

// How a build reports its progress.
//
// A build is a series of tasks, several of which may run at once. The code that does the work reports each
// task through events::Tasks. A Listener receives the reports, and draws a display or writes a journal (the
// build's record for `slipway logs`).

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "events/compile_statistics.hpp"

namespace slipway::events {

enum class TaskKind {
  Other,   // such as unpacking a base image
  Step,    // an instruction of a stage, such as RUN or COPY
  Export,  // writing the image to the store and to the outputs
  Audit,   // checking the finished image
};

// A piece of work that takes time: a step, or other work such as unpacking a base image or writing an output.
struct Task {
  // These members are known when the task starts.
  int id = 0;  // unique within a build; tasks are numbered from 1 as they start
  TaskKind kind = TaskKind::Other;
  std::string stage;  // the Dockerfile stage; empty for work that belongs to no stage, such as the export
  int step = 0;       // the step's number in its stage, from 1; 0 if the task is not a step
  int steps = 0;      // the number of steps in the stage
  std::string title;
  std::string file;                // the file in which the step is written
  int line = 0;                    // the step's line in that file
  std::vector<std::string> after;  // the other stages that the step had to wait for
  bool is_internal = false;        // see plan::Stage::is_internal

  // These members are filled in while the task runs. Listener::changed() reports each change.
  std::string key;  // the step's cache key
  // Why the step is not cached. Given only if the step ran in an earlier build, and the preceding step did
  // not run in this build.
  std::vector<std::string> reasons;
  double expected_seconds = 0;  // the time in an earlier build; 0 if there is no record
  std::string attempt_name;     // the directory that keeps the step's files if the step does not finish
  // If the step has failed in a cluster job: the entry of the shared cache that keeps its files.
  std::string shared_attempt;
  unsigned paused = 0;  // how many of the step's processes are paused at this moment
  double cpu_seconds = 0;
  uint64_t peak_memory = 0;  // in bytes
  CompileStatistics compiles;
};

// Describes a task on one line, such as "[builder 2/5] RUN make". The text is safe to print on a terminal.
std::string label(const Task& task);

// Whether a report for people has the tasks with `is_internal`. A failed step always shows.
enum class InternalSteps { Hidden, Shown };

enum class Outcome { Done, Cached, Failed, Interrupted };

// The outcome's name in JSON output and in the journal.
const char* outcome_name(Outcome outcome);

// Receives the progress of a build.
// An implementation must be thread-safe. Secrets have been redacted from everything that a listener receives.
class Listener {
 public:
  virtual ~Listener() = default;

  // For each task, started() is the first call and finished() is the last call.
  virtual void started(const Task& task) = 0;
  virtual void changed(const Task& /*task*/) {}
  // `task` is a Task::id. `data` is raw output, which may end in the middle of a line or of a character.
  virtual void output(int task, std::string_view data) = 0;
  virtual void finished(int task, Outcome outcome) = 0;

  // A warning belongs to the whole build, and not to a task.
  virtual void warning(const Warning& warning) = 0;
};

}  // namespace slipway::events
