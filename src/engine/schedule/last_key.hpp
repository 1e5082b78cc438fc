#pragma once

// Remembers which cache key a step had in the previous build of the same build file (the "project"), in order
// to say why the step runs.

#include <string>
#include <vector>

#include "engine/schedule/key_inputs.hpp"
#include "store/store.hpp"

namespace slipway::engine {

constexpr const char* kNeverBuiltReason = "the step has not been built before";

// The saved record for one step, which is identified by project, stage and step number.
class LastKey {
 public:
  LastKey(store::Store& store, const std::string& project, const std::string& stage, size_t step_number);

  // Whether any earlier build has recorded a key for the step.
  bool exists() const;

  // Records the step's key in this build.
  void remember(const Digest& key) const;

  // Says why a step that missed the cache has to run. Returns at least one phrase.
  std::vector<std::string> reasons_to_run(const Digest& key, const KeyInputs& key_inputs) const;

 private:
  store::Store& store_;
  Digest record_name_;
};

}  // namespace slipway::engine
