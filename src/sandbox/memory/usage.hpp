#pragma once

// The result of running a step under the memory governor (sandbox/governor.hpp), which keeps a build within
// its memory budget.

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "sandbox/container.hpp"

namespace slipway::sandbox {

// How a step ended, and how much memory the step used. All amounts are in bytes.
struct Usage {
  // Describes the moment at which a step ran out of memory.
  struct OutOfMemory {
    // The name and the size of the largest process, or of the shared memory if that was larger.
    std::string program;
    uint64_t memory = 0;
    // Whether all the other processes together used very little. Pausing cannot help in that case.
    bool was_alone = false;
  };

  ExitResult ending;
  // The highest total memory of the step's processes, with their shared memory.
  uint64_t peak = 0;
  // The highest peak of a single process, for each program.
  std::map<std::string, uint64_t> peaks;
  // The highest number of processes that were paused at once.
  unsigned max_paused = 0;
  // The highest number of large processes that were running at once.
  unsigned max_running = 0;
  // Set if the step ran out of memory. The step has then been killed, and its exit status means nothing.
  std::optional<OutOfMemory> oom;
};

}  // namespace slipway::sandbox
