#pragma once

// The limit on open file descriptors (RLIMIT_NOFILE).
//
// The soft limit is often 1,024, which suits programs that use select(). Slipway may need more descriptors,
// and so raises its own soft limit. The commands of a build must still get the "usual" limit: the one that
// Slipway was started with.

#include <sys/resource.h>

#include <cstdint>

namespace slipway {

// The limit that this process was started with.
rlimit usual_descriptor_limit();

// While any such object lives, the soft limit of this process equals the hard limit.
class RaisedDescriptorLimit {
 public:
  RaisedDescriptorLimit();
  RaisedDescriptorLimit(const RaisedDescriptorLimit&) = delete;
  RaisedDescriptorLimit& operator=(const RaisedDescriptorLimit&) = delete;
  ~RaisedDescriptorLimit();
};

// How many more descriptors this process may open under its present soft limit.
uint64_t unused_descriptors();

}  // namespace slipway
