#pragma once

// The size of a cluster job, in cores and memory.

#include <cstdint>

namespace slipway::cluster {

// The resources that a job asks for, all on one node.
struct JobSize {
  unsigned cpus = 1;
  uint64_t memory = 0;  // in bytes
};

}  // namespace slipway::cluster
