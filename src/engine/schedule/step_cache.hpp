#pragma once

// Follows a stage from step to step through the cache.
// A build and a forecast both use these functions, so the two agree on which steps are cached.

#include <optional>

#include "engine/step.hpp"

namespace slipway::engine {

// The state before the first step of a stage that starts from scratch, an image or a build context.
StageState initial_state(Engine& engine, const plan::Source& base);

// The state after the step with cache key `key` has produced `result`.
StageState advance(const StageState& state, const Digest& key, const store::StepResult& result);

// Looks up the next step's result in the store and in the shared cache, as far as the options allow.
// A hit is also published, if the build writes to a shared cache.
std::optional<store::StepResult> find_cached(Engine& engine, const StageState& state, const Digest& key);

// The key under which a resumed result of the step with cache key `key` is stored.
// A resumed result may hold files that a clean run would not produce, so resumed and clean results have
// different keys.
Digest resumed_key(const Digest& key);

}  // namespace slipway::engine
