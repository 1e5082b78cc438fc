#pragma once

// Watches the memory limits that a build must never reach.
//
// At an ordinary limit the kernel kills one compiler, and Slipway notices that (oom_detector.hpp). Two kinds
// of limit leave Slipway no such chance, and are therefore "guarded":
//
//   - With memory.oom.group, as in a Kubernetes container, the kernel kills Slipway too.
//   - At memory.high, or with cgroup v1's oom_kill_disable, the kernel kills nothing, and the build stalls.
//
// The guard draws its own line a margin below such a limit. The guard reads the kernel's own count of the
// cgroup's memory, which includes Slipway and everything that the steps' processes do not show.

#include <cstdint>
#include <optional>
#include <vector>

#include "base/fd.hpp"

namespace slipway::sandbox {

// All amounts are in bytes.
class LimitGuard {
 public:
  // `cgroups` are the directories of this process's cgroup and of its ancestors.
  // `meminfo` is /proc/meminfo, or a substitute.
  LimitGuard(std::vector<fs::path> cgroups, fs::path meminfo);

  // The lowest guarded limit of a cgroup, if there is any.
  std::optional<uint64_t> lowest_limit() const;

  // How much more memory can be allocated before the guard's line. Negative once the line has been crossed.
  // Returns nullopt, and reads nothing, if no limit is guarded.
  std::optional<int64_t> headroom() const;

 private:
  struct GuardedLimit {
    fs::path cgroup;
    uint64_t limit = 0;
  };

  std::vector<fs::path> cgroups_;
  fs::path meminfo_;
  std::vector<GuardedLimit> limits_;
  // Whether Slipway would be killed too if the whole machine ran out of memory.
  bool guards_machine_ = false;
};

}  // namespace slipway::sandbox
