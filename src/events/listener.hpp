#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace slipway::events {

enum class TaskKind {
  Other,  // such as unpacking a base image
  Step,
  Export,
  Audit,
};

// Something that takes time: a step, or work around the steps, such as unpacking a base or writing an output.
struct Task {
  int id = 0;  // unique in a build, counted from 1 in the order of starting
  TaskKind kind = TaskKind::Other;
  std::string stage;  // empty for work outside the stages
  int step = 0;       // from 1, of `steps` in its stage; 0 if it is no step
  int steps = 0;
  std::string title;
  std::string file;  // with `line`, where the step is written
  int line = 0;
  std::vector<std::string> after;  // the other stages that it waited for

  // The rest is learnt on the way.
  std::string key;
  std::vector<std::string> reasons;  // why it runs, if it ran before and the step before it did not
  double expected_seconds = 0;       // from an earlier build; 0 if there was none
  std::string kept;                  // the directory in which its files stay if it does not finish
  unsigned paused = 0;               // processes, now
  double cpu_seconds = 0;
  uint64_t peak_memory = 0;
};

// The task on one line, such as "[builder 2/5] RUN make". The text is safe for a terminal.
std::string label(const Task& task);

enum class Outcome { Done, Cached, Failed, Interrupted };

// As JSON output and the journal spell the outcome.
const char* outcome_name(Outcome outcome);

// Hears what a build does. Calls come from several threads at once. Secrets are already redacted.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual void started(const Task& task) = 0;
  virtual void changed(const Task& /*task*/) {}
  // Output as it arrives: any bytes, cut anywhere.
  virtual void output(int task, std::string_view data) = 0;
  virtual void finished(int task, Outcome outcome) = 0;
  virtual void warning(const Warning& warning) = 0;
};

}  // namespace slipway::events
