#pragma once

// The time and memory that a RUN used when it last ran, whether it succeeded or not.
//
// The history gives the time left in the progress display, the size of a Slurm job, and the memory that
// sandbox::Governor, which pauses processes when memory is short, expects of each compiler.
// The history never decides what is cached.

#include <cstdint>
#include <map>
#include <string>

#include "engine/schedule/step_place.hpp"
#include "store/store.hpp"

namespace slipway::engine {

struct StepHistory {
  double seconds = 0;  // wall time of the last run that succeeded and was not resumed
  double cpu_seconds = 0;
  uint64_t peak_memory = 0;               // of all the step's processes together
  std::map<std::string, uint64_t> peaks;  // the peak memory of each program, by the program's name
  // True if the history was recorded for the same instruction. False if only the step's number matched.
  bool is_of_same_instruction = false;

  // Looks the history up by the step's id, and failing that by the step's number.
  // All fields are zero for a step that has no history.
  static StepHistory load(store::Store& store, const StepPlace& place);

  void save(store::Store& store, const StepPlace& place) const;
};

}  // namespace slipway::engine
