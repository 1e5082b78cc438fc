#pragma once

// Looks up the cached result of each step of a stage, and computes the stage's state after that step.
// A build and a forecast (the prediction that `slipway plan` prints) both use these functions, so the two
// agree on which steps are cached.

#include <optional>

#include "engine/step.hpp"

namespace slipway::engine {

// The state before the first step of a stage that starts from scratch, an image or a build context.
StageState initial_state(Engine& engine, const plan::Source& base);

// The state after the step with cache key `key` has produced `result`.
StageState advance(const StageState& state, const Digest& key, const store::StepResult& result);

// Looks up the next step's result in the local cache and in the cache shared with other machines, as far as
// the options allow.
// A hit is also uploaded, if the build writes to a shared cache.
std::optional<store::StepResult> find_cached(Engine& engine, const StageState& state, const Digest& key);

// Like find_cached(), but asks no shared cache unless the local cache has a result.
// For looking again after another build on this machine may have run the step.
std::optional<store::StepResult> find_cached_again(Engine& engine, const StageState& state,
                                                   const Digest& key);

// The key under which a resumed result of the step with cache key `key` is stored.
// A resumed result comes from continuing on the files of a failed run (--resume). Such a result may hold
// files that a clean run would not produce, so resumed and clean results have different keys.
Digest resumed_key(const Digest& key);

}  // namespace slipway::engine
