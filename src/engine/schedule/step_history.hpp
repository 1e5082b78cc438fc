#pragma once

#include <map>

#include "engine/run/attempt.hpp"

namespace slipway::engine {

// What a step used when it last ran, whatever came of it. Nothing here decides what is cached.
struct StepHistory {
  double seconds = 0;  // of the last run that was whole
  double cpu_seconds = 0;
  uint64_t peak_memory = 0;
  std::map<std::string, uint64_t> peaks;  // of its programs, by name
  bool is_of_this_text = false;

  // By its text, and failing that by its place. All is 0 for a new step.
  static StepHistory of(store::Store& store, const StepPlace& place);
  void save(store::Store& store, const StepPlace& place) const;
};

StepPlace place_of(const std::string& project, const plan::Stage& stage, size_t number);

}  // namespace slipway::engine
