#pragma once

// Reads the hints of a RUN instruction. A hint is a comment of the form "# slipway: NAME VALUE".
// No hint is part of a cache key.

#include <cstdint>

#include "plan/steps.hpp"

namespace slipway::plan {

struct RunHints {
  uint64_t job_memory = 0;      // from the last valid "job-memory SIZE", in bytes
  bool caches_compiles = true;  // false after "no-compile-cache"
  bool tracks_reads = false;    // true after "track-reads"
  SpreadHint spread = SpreadHint::None;
};

// Other builders ignore hints, so a mistake in a hint is only a warning.
// `run` must have its network and its mounts.
RunHints read_run_hints(const InstructionContext& context, const Run& run);

}  // namespace slipway::plan
