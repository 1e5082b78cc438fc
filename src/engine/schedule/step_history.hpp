#pragma once

// The time and memory that a RUN used in earlier builds.
//
// The history gives the time left in the progress display, the size of a Slurm job, and the memory that
// sandbox::Governor, which pauses processes when memory is short, expects of each compiler.
// The history never decides what is cached.

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "engine/schedule/step_place.hpp"
#include "events/compile_statistics.hpp"
#include "sandbox/memory/usage.hpp"
#include "store/store.hpp"

namespace slipway::engine {

// How a step's time divides into compiles, which more nodes can share, and the rest.
struct CompileTimes {
  double compiling = 0;  // the wall time that the compiles would take on one node
  double serial = 0;     // the wall time of the rest of the step
  double longest = 0;    // of a single compile
  double saved = 0;      // the processor time that the hits would have taken

  // `seconds` is the wall time of the step.
  static CompileTimes of(const events::CompileStatistics& figures, double seconds);
};

struct StepHistory {
  double seconds = 0;        // wall time of the last run that succeeded and was not resumed
  double cpu_seconds = 0;    // of the same run, so that the ratio gives the cores that the step uses
  uint64_t peak_memory = 0;  // of all the step's processes together
  std::map<std::string, uint64_t> peaks;  // the peak memory of each program, by the program's name
  // Of the run that took `seconds`. Unset if the compile cache was off, which then has measured nothing.
  std::optional<CompileTimes> compiles;
  // True if the history was recorded for the same instruction. False if only the step's number matched.
  bool is_of_same_instruction = false;

  // Looks the history up by the step's id, and failing that by the step's number.
  // All fields are zero for a step that has no history.
  static StepHistory load(store::Store& store, const StepPlace& place);

  // Whether a run did all of the step's work. A failed or resumed run does only a part.
  enum class Extent { Whole, Part };
  // Takes in the figures of a run that has just ended.
  void add_run(const sandbox::Usage& usage, double run_seconds, Extent extent);

  void save(store::Store& store, const StepPlace& place) const;
};

}  // namespace slipway::engine
