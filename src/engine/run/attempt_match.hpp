#pragma once

// Decides how a failed "attempt", one execution of a RUN's command, relates to a step that is about to run.
//
// A failed attempt keeps the files that its command wrote, for --resume and `slipway shell`. An attempt is
// identified by its step and by its variables. Builds of one Dockerfile with different build arguments are
// "variants". One variant must neither use nor replace the files that another variant's attempt left.

#include <optional>
#include <string>

#include "engine/run/attempt.hpp"
#include "engine/schedule/step_place.hpp"

namespace slipway::engine {

// A RUN that is about to run.
struct PendingStep {
  StepPlace place;
  StepIdentity identity;
  ProcessSpec process;  // with the variables that are outside the cache key too
};

struct AttemptMatch {
  enum class Kind {
    SameInstruction,    // the step's instruction and variables are unchanged; its input files may differ
    EditedInstruction,  // only the variables are unchanged
    PerhapsVariant,     // no variable is known to differ, but the attempt may belong to another variant
    Variant,            // a variable differs
  };

  Kind kind = Kind::SameInstruction;
  // For the last two kinds: what was different, as a phrase such as `with GPU="sm_90"`.
  std::string difference;

  bool is_same_variant() const { return kind == Kind::SameInstruction || kind == Kind::EditedInstruction; }
};

// Compares a step with an attempt that is known to be of that step, though perhaps of another variant.
// `identity` is unset for an attempt of Slipway 0.1.0.
AttemptMatch match_attempt(const StepPlace& place, const std::optional<StepIdentity>& identity,
                           const ProcessSpec& process, const PendingStep& step);

}  // namespace slipway::engine
