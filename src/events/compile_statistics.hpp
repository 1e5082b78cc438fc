#pragma once

// What the compile cache has done during a step. See docs/compile-cache.md.

#include <map>
#include <string>

namespace slipway::events {

// What one node has compiled of a step that runs on several nodes.
struct NodeShare {
  unsigned compiles = 0;
  double seconds = 0;  // as CompileStatistics::seconds_compiling

  bool operator==(const NodeShare&) const = default;
};

struct CompileStatistics {
  // Each call of a compiler counts in one of these three numbers.
  unsigned hits = 0;
  unsigned misses = 0;
  unsigned uncached = 0;  // compiles whose results cannot be cached safely

  // When a CUDA or HIP file misses, each GPU target is looked up separately. These numbers count the targets.
  unsigned target_hits = 0;
  unsigned target_misses = 0;

  unsigned verified = 0;     // hits that --verify-compiles has compiled anew, and found equal
  double seconds_saved = 0;  // the time that the hits took when they were compiled

  // Wall times of the misses on this host. More nodes can shorten the first time, but not below the second.
  double seconds_compiling = 0;  // during which at least one miss was being compiled
  double longest_compile = 0;
  std::map<std::string, NodeShare> nodes;  // by name; empty unless the step runs on several nodes

  // For each reason, such as "/src/util.h changed", the number of compiles.
  std::map<std::string, unsigned> miss_reasons;
  std::map<std::string, unsigned> uncached_reasons;
};

}  // namespace slipway::events
