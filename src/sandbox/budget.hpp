#pragma once

#include <cstdint>
#include <optional>

#include "base/fd.hpp"

namespace slipway::sandbox {

// What all steps of a build may use together.
struct Budget {
  uint64_t memory = 0;
  unsigned cpus = 1;
  bool is_ours_to_enforce = false;  // the kernel knows nothing of `memory`

  // What is asked for; for the rest, what the machine, this process's cgroups (v1 or v2) and its Slurm job
  // allow. Where fewer cores are asked for or granted than it may run on, this process and all that it starts
  // from now on keep to that many.
  static Budget claim(std::optional<uint64_t> memory, std::optional<unsigned> cpus);

  // At least one.
  unsigned jobs(uint64_t memory_of_one) const;
};

// What more can be allocated now, before the machine or a cgroup runs out.
uint64_t available_memory();

// Counts the processes that the kernel has killed for lack of memory.
struct KillCounter {
  KillCounter();
  uint64_t read() const;

  fs::path file;
  bool is_of_our_cgroup = false;  // else it is of the whole machine
};

}  // namespace slipway::sandbox
