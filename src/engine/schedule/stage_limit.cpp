// Estimates the descriptors and the address space that a running stage takes, and divides this process's
// limits by those amounts.

#include "engine/schedule/stage_limit.hpp"

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdint>
#include <variant>

#include "base/descriptor_limit.hpp"
#include "base/parallel.hpp"
#include "base/units.hpp"

namespace slipway::engine {
namespace {

// The estimates below trade parallelism under a low limit against the risk that a step hits the limit.

// A RUN holds the pipes of its container, its log, and the directories that it locks and watches.
constexpr uint64_t kDescriptorsPerStage = 14;
// A cache mount is locked and watched, and an SSH mount has sockets.
constexpr uint64_t kDescriptorsPerMount = 3;
// For the work beside the stages, such as exports and uploads. Each core gets one descriptor more, since
// files are hashed on all cores.
constexpr uint64_t kSpareDescriptors = 32;

// For the stacks of a stage's thread and of its helper threads, and for the stage's share of the heap.
constexpr uint64_t kAddressSpacePerStage = 128 * kMiB;
// Each arena of malloc beyond the first reserves 64 MiB. With fewer arenas, threads contend more for locks.
constexpr int kArenasUnderAddressLimit = 2;

// Without a limit, the value is RLIM_INFINITY, the largest number.
uint64_t address_space_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_AS, &limit);
  return limit.rlim_cur;
}

size_t most_mounts_of_a_step(const plan::Graph& graph) {
  size_t most = 0;
  for (const plan::Stage& stage : graph.stages) {
    for (const plan::Step& step : stage.steps) {
      if (const auto* run = std::get_if<plan::Run>(&step.action)) most = std::max(most, run->mounts.size());
    }
  }
  return most;
}

uint64_t stages_within_descriptor_limit(const plan::Graph& graph) {
  const uint64_t unused = unused_descriptors();
  const uint64_t for_stages = unused - std::min(unused, kSpareDescriptors + usable_cores());
  return for_stages / (kDescriptorsPerStage + kDescriptorsPerMount * most_mounts_of_a_step(graph));
}

}  // namespace

size_t most_stages_at_once(const plan::Graph& graph) {
  const uint64_t within_address_space = address_space_limit() / kAddressSpacePerStage;
  return std::max<uint64_t>(1, std::min(stages_within_descriptor_limit(graph), within_address_space));
}

void economise_address_space() {
  if (address_space_limit() != RLIM_INFINITY) ::mallopt(M_ARENA_MAX, kArenasUnderAddressLimit);
}

}  // namespace slipway::engine
