#pragma once

// The part of the pausing policy (pausing.hpp) that pauses "launchers": processes such as make or ninja,
// which run several children at once.
//
// Each new process allocates a little memory before it is seen and paused. With a high job count that memory
// adds up, so the launcher of those processes is paused too.
//
// A launcher keeps running if a compiler of its step has stalled. That compiler may be waiting for the
// launcher, for example to read the compiler's output.

#include <cstdint>

#include "sandbox/memory/watched_process.hpp"

namespace slipway::sandbox {

// Sets `is_paused_launcher` of every process. A process below `small_process_limit` bytes is no compiler.
void pause_launchers(const WatchedProcesses& processes, uint64_t ceiling, uint64_t small_process_limit,
                     double now);

}  // namespace slipway::sandbox
