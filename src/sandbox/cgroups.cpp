// Locates this process's cgroups under /sys/fs/cgroup, and reads their memory limits, memory use
// and CPU quotas.
//
// /proc/self/cgroup has a line for each hierarchy, in the form ID:CONTROLLERS:PATH.
//
//   v1:  4:cpu,cpuacct:/slurm/job_7    in /sys/fs/cgroup/cpu,cpuacct/slurm/job_7
//   v2:  0::/user.slice                in /sys/fs/cgroup/user.slice
//
// The two versions give their files different names. The readers of limits try the names of both.

#include "sandbox/cgroups.hpp"

#include <unistd.h>

#include <algorithm>
#include <string>

#include "base/text.hpp"

namespace slipway::sandbox {
namespace {

bool is_searchable(const fs::path& directory) { return ::access(directory.c_str(), X_OK) == 0; }

bool is_memory_or_cpu_hierarchy(const std::string& controllers) {
  return controllers == "memory" || controllers.find("cpu") != std::string::npos;
}

// Inside a container, `path` may name a cgroup of the host, which is not visible below the mount point.
// The mount point is then the best substitute.
fs::path cgroup_directory(const fs::path& mount_point, const std::string& path) {
  const bool is_below_mount_point = path.size() > 1 && !path.starts_with("/..");
  fs::path directory = mount_point.string() + path;
  if (is_below_mount_point && is_searchable(directory)) return directory;
  return mount_point;
}

// A cgroup may use `quota` microseconds of processor time in each `period`.
std::optional<uint64_t> quota_in_cores(std::optional<uint64_t> quota, std::optional<uint64_t> period) {
  if (quota.value_or(0) == 0 || period.value_or(0) == 0) return std::nullopt;
  return (*quota + *period - 1) / *period;
}

}  // namespace

std::vector<Cgroup> current_process_cgroups() { return find_cgroups("/sys/fs/cgroup", "/proc/self/cgroup"); }

std::vector<Cgroup> find_cgroups(const fs::path& cgroup_root, const fs::path& membership_file) {
  const bool is_v2 = ::access((cgroup_root / "cgroup.controllers").c_str(), F_OK) == 0;

  std::vector<Cgroup> cgroups;
  for (const std::string& line : split(read_kernel_file(membership_file), '\n')) {
    const std::string after_id = cut(line, ':').after.value_or("");
    const auto [controllers, path] = cut(after_id, ':');
    const bool is_relevant = is_v2 ? controllers.empty() : is_memory_or_cpu_hierarchy(controllers);
    if (!path || !is_relevant) continue;

    const fs::path mount_point = is_v2 ? cgroup_root : cgroup_root / controllers;
    const fs::path directory = cgroup_directory(mount_point, *path);
    if (is_searchable(mount_point)) cgroups.push_back({.mount_point = mount_point, .directory = directory});
  }
  return cgroups;
}

std::vector<fs::path> directories_with_ancestors(const std::vector<Cgroup>& cgroups) {
  std::vector<fs::path> directories;
  for (const Cgroup& cgroup : cgroups) {
    directories.push_back(cgroup.directory);
    while (directories.back() != cgroup.mount_point) directories.push_back(directories.back().parent_path());
  }
  return directories;
}

uint64_t cgroup_memory_limit(const fs::path& directory) {
  uint64_t limit = UINT64_MAX;
  for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    limit = std::min(limit, number_in(directory / file).value_or(UINT64_MAX));
  }
  return limit;
}

uint64_t cgroup_unreclaimable_memory(const fs::path& directory) {
  const std::string statistics = read_kernel_file(directory / "memory.stat");
  const auto bytes_of = [&](const char* key) { return number_after_key(statistics, key).value_or(0); };
  const bool is_v1 = number_after_key(statistics, "total_rss").has_value();
  if (is_v1) return bytes_of("total_rss") + bytes_of("total_shmem");

  const uint64_t kernel_memory =
      bytes_of("pagetables") + bytes_of("kernel_stack") + bytes_of("slab_unreclaimable") + bytes_of("sock");
  return bytes_of("anon") + bytes_of("shmem") + kernel_memory;
}

bool cgroup_is_killed_whole(const fs::path& directory) {
  return number_in(directory / "memory.oom.group").value_or(0) != 0;
}

bool cgroup_stalls_at_limit(const fs::path& directory) {
  const std::optional<uint64_t> high = number_in(directory / "memory.high");
  if (high) return *high < number_in(directory / "memory.max").value_or(UINT64_MAX);
  return number_for_key(directory / "memory.oom_control", "oom_kill_disable").value_or(0) != 0;
}

uint64_t cgroup_swap_left(const fs::path& directory) {
  const std::optional<uint64_t> limit = number_in(directory / "memory.swap.max");
  if (!limit) return UINT64_MAX;
  return *limit - std::min(*limit, number_in(directory / "memory.swap.current").value_or(0));
}

std::optional<uint64_t> cgroup_cpu_limit(const fs::path& directory) {
  const fs::path v2_file = directory / "cpu.max";  // holds "QUOTA PERIOD"
  const std::optional<uint64_t> v2_limit = quota_in_cores(number_in(v2_file, 0), number_in(v2_file, 1));
  if (v2_limit) return v2_limit;
  return quota_in_cores(number_in(directory / "cpu.cfs_quota_us"),
                        number_in(directory / "cpu.cfs_period_us"));
}

}  // namespace slipway::sandbox
