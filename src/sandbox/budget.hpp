#pragma once

#include <cstdint>

namespace slipway::sandbox {

// What all steps of a build may use together.
struct Budget {
  uint64_t memory = 0;
  unsigned cpus = 1;

  // What the machine, this process's cgroups (v1 or v2) and its Slurm job allow.
  static Budget of_host();
  // At least one.
  unsigned jobs(uint64_t memory_of_one) const;
};

}  // namespace slipway::sandbox
