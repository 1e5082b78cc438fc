#pragma once

// Finds the cgroups of this process, and reads their limits. Both cgroup v1 and v2 are supported.
// Slipway never creates or changes a cgroup.

#include <cstdint>
#include <optional>
#include <vector>

#include "base/fd.hpp"
#include "sandbox/kernel_files.hpp"

namespace slipway::sandbox {

// The cgroup of this process in one hierarchy.
struct Cgroup {
  // The root of the hierarchy, such as /sys/fs/cgroup/memory.
  fs::path mount_point;
  // The cgroup's own directory. In a container without a cgroup namespace, this is the mount point.
  fs::path directory;
};

// Returns the single cgroup of v2, or the cgroups of v1's memory and CPU hierarchies.
std::vector<Cgroup> current_process_cgroups();

// Like current_process_cgroups(), with substitutes for /sys/fs/cgroup and /proc/self/cgroup.
std::vector<Cgroup> find_cgroups(const fs::path& cgroup_root, const fs::path& membership_file);

// Returns the directory of each cgroup, followed by the directories of its ancestors.
// A limit in any of these directories applies to the process.
std::vector<fs::path> directories_with_ancestors(const std::vector<Cgroup>& cgroups);

// The lowest memory limit that is set in a cgroup's directory, in bytes. UINT64_MAX if there is no limit.
uint64_t cgroup_memory_limit(const fs::path& directory);

// The cgroup's memory that the kernel cannot simply drop, in bytes. The page cache is not included.
uint64_t cgroup_unreclaimable_memory(const fs::path& directory);

// Whether the OOM killer kills all the processes of the cgroup together, as in a Kubernetes container.
bool cgroup_is_killed_whole(const fs::path& directory);

// Whether the kernel slows or freezes a process at the cgroup's memory limit, and kills nothing.
bool cgroup_stalls_at_limit(const fs::path& directory);

// How many more bytes the cgroup may swap out. UINT64_MAX if the cgroup's directory sets no such limit.
uint64_t cgroup_swap_left(const fs::path& directory);

// The CPU quota that is set in a cgroup's directory, rounded up to whole cores.
std::optional<uint64_t> cgroup_cpu_limit(const fs::path& directory);

}  // namespace slipway::sandbox
