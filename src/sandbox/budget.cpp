#include "sandbox/budget.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include "base/environment.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "sandbox/cgroups.hpp"

namespace slipway::sandbox {
namespace {

std::vector<fs::path> limiting_directories() {
  std::vector<fs::path> directories;
  for (const Cgroup& cgroup : own_cgroups()) {
    for (fs::path& directory : cgroup.ancestry()) directories.push_back(std::move(directory));
  }
  return directories;
}

uint64_t memory_limit_of(const fs::path& directory) {
  uint64_t limit = UINT64_MAX;
  for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"})
    limit = std::min(limit, number_in(directory / file).value_or(limit));
  return limit;
}

uint64_t installed_memory() {
  return static_cast<uint64_t>(::sysconf(_SC_PHYS_PAGES)) * ::sysconf(_SC_PAGESIZE);
}

// Counted from the core that we are on, so that several builds are likely to choose different ones.
void keep_to_cores(unsigned count) {
  cpu_set_t allowed;
  cpu_set_t chosen;
  CPU_ZERO(&chosen);
  if (count >= usable_cores() || ::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  for (int core = std::max(0, ::sched_getcpu()); CPU_COUNT(&chosen) < static_cast<int>(count);
       core = (core + 1) % CPU_SETSIZE) {
    if (CPU_ISSET(core, &allowed)) CPU_SET(core, &chosen);
  }
  ::sched_setaffinity(0, sizeof chosen, &chosen);
}

uint64_t slurm_number(const char* name) {
  return parse_number<uint64_t>(environment_variable(name).value_or("")).value_or(0);
}

}  // namespace

Budget Budget::claim(std::optional<uint64_t> memory, std::optional<unsigned> cpus) {
  const auto slurm_cpus = static_cast<unsigned>(slurm_number("SLURM_CPUS_ON_NODE"));
  if (cpus || slurm_cpus > 0) keep_to_cores(cpus.value_or(slurm_cpus));
  Budget budget{installed_memory(), usable_cores()};
  const auto limit_cpus = [&](std::optional<uint64_t> quota, std::optional<uint64_t> period) {
    if (quota > 0 && period > 0)
      budget.cpus = static_cast<unsigned>(std::min<uint64_t>(budget.cpus, (*quota + *period - 1) / *period));
  };
  for (const fs::path& directory : limiting_directories()) {
    budget.memory = std::min(budget.memory, memory_limit_of(directory));
    limit_cpus(number_in(directory / "cpu.max"), number_in(directory / "cpu.max", 1));
    limit_cpus(number_in(directory / "cpu.cfs_quota_us"), number_in(directory / "cpu.cfs_period_us"));
  }
  budget.cpus = cpus.value_or(budget.cpus);
  const uint64_t granted =
      std::max(slurm_number("SLURM_MEM_PER_NODE"), slurm_number("SLURM_MEM_PER_CPU") * slurm_cpus) * kMiB;
  if (const uint64_t asked = memory.value_or(granted); asked > 0 && asked < budget.memory) {
    budget.memory = asked;
    budget.is_ours_to_enforce = true;
  }
  return budget;
}

unsigned Budget::jobs(uint64_t memory_of_one) const {
  return static_cast<unsigned>(std::clamp<uint64_t>(memory / memory_of_one, 1, cpus));
}

uint64_t available_memory() {
  uint64_t available =
      number_named("/proc/meminfo", "MemAvailable:").value_or(installed_memory() / kKiB) * kKiB;
  for (const fs::path& directory : limiting_directories()) {
    const uint64_t limit = memory_limit_of(directory);
    if (limit >= installed_memory()) continue;
    uint64_t used = 0;  // of what cannot be dropped; version 1 has the first two names, version 2 the others
    const bool is_version_1 = number_named(directory / "memory.stat", "total_rss").has_value();
    for (const char* name :
         {is_version_1 ? "total_rss" : "anon", is_version_1 ? "total_shmem" : "shmem", "pagetables"})
      used += number_named(directory / "memory.stat", name).value_or(0);
    available = std::min(available, limit - std::min(limit, used));
  }
  return available;
}

KillCounter::KillCounter() : file("/proc/vmstat") {
  // In version 2, a group whose parent has not handed it the controller is counted further up.
  for (const fs::path& directory : limiting_directories()) {
    for (const char* name : {"memory.events", "memory.oom_control"}) {
      if (is_of_our_cgroup || !number_named(directory / name, "oom_kill")) continue;
      file = directory / name;
      is_of_our_cgroup = true;
    }
  }
}

uint64_t KillCounter::read() const { return number_named(file, "oom_kill").value_or(0); }

}  // namespace slipway::sandbox
