#pragma once

// Works out how much memory and how many cores a build may use. See docs/memory.md.

#include <cstdint>
#include <optional>

namespace slipway::sandbox {

// The memory and the cores that all the steps of a build share.
struct Budget {
  uint64_t memory = 0;  // in bytes
  unsigned cpus = 1;
  // The limit that the user or Slurm has asked for, if any. The kernel may not know this limit, or may let
  // the build pass the limit by swapping. So Slipway enforces the limit itself, by killing a step.
  std::optional<uint64_t> requested_memory;

  // Computes the budget from the values of --memory and --cpus. An unset value defaults to the lowest limit
  // of the machine, of this process's cgroups, and of its Slurm job.
  //
  // This function has a side effect. If --cpus or Slurm allows fewer cores than this process may run on,
  // the CPU affinity of this process is narrowed. Threads and children that start later inherit it.
  static Budget claim(std::optional<uint64_t> memory, std::optional<unsigned> cpus);

  // How many parallel jobs of `memory_per_job` bytes fit. The result is at least 1, and at most `cpus`.
  unsigned jobs(uint64_t memory_per_job) const;
};

// How many more bytes can be allocated right now, before the machine or one of our cgroups runs out.
uint64_t available_memory();

}  // namespace slipway::sandbox
