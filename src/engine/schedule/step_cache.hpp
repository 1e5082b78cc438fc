#pragma once

// Follows a stage from step to step through the cache. A build and a forecast share these functions.

#include "engine/step.hpp"

namespace slipway::engine {

// Where a stage that is not built on another one starts.
StageState initial_state(Engine& engine, const plan::Source& base);
// The state after a step with this key has given this result.
StageState advance(const StageState& state, const Digest& key, const store::StepResult& result);
// What the store or the shared cache has for the next step, unless the options forbid using it. The shared
// cache gets it, if it is written.
std::optional<store::StepResult> find_cached(Engine& engine, const StageState& state, const Digest& key);

}  // namespace slipway::engine
