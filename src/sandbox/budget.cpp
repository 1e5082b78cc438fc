// Computes a build's memory and CPU limits (its "budget") from the command line, the hardware, cgroups and
// Slurm's environment variables. Also measures how much memory is still free.

#include "sandbox/budget.hpp"

#include <sched.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/environment.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "sandbox/cgroups.hpp"
#include "sandbox/kernel_files.hpp"

namespace slipway::sandbox {
namespace {

uint64_t installed_memory() {
  return static_cast<uint64_t>(::sysconf(_SC_PHYS_PAGES)) * ::sysconf(_SC_PAGESIZE);
}

// Marks a core as chosen for as long as this process lives. Returns false if another process has marked it.
// The mark is the name of an abstract socket, which needs no file, and which all users of the host see.
bool try_to_mark_core(int core) {
  const std::string name = "slipway-core-" + std::to_string(core);
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(&address.sun_path[1], name.size());

  static std::vector<Fd> marks;
  Fd mark(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), name);
  if (!mark || ::bind(mark.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return false;
  marks.push_back(std::move(mark));
  return true;
}

// Narrows the CPU affinity to `count` cores, and prefers those that no other build on this host has chosen.
// The choice starts at the core that this thread is running on, so that builds which cannot see each other's
// marks are still likely to choose different cores.
void restrict_cpu_affinity(unsigned count) {
  if (count >= usable_cores()) return;
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;

  cpu_set_t chosen;
  CPU_ZERO(&chosen);
  const int first_core = std::max(0, ::sched_getcpu());
  for (const bool needs_mark : {true, false}) {
    for (int i = 0; i < CPU_SETSIZE && CPU_COUNT(&chosen) < static_cast<int>(count); ++i) {
      const int core = (first_core + i) % CPU_SETSIZE;
      if (CPU_ISSET(core, &allowed) && (!needs_mark || try_to_mark_core(core))) CPU_SET(core, &chosen);
    }
  }
  ::sched_setaffinity(0, sizeof chosen, &chosen);
}

// Returns 0 if the variable is unset, as it is outside a Slurm job.
uint64_t slurm_variable(const char* name) {
  return parse_number<uint64_t>(environment_variable(name).value_or("")).value_or(0);
}

// The memory that Slurm has allocated to this job on this node, in bytes, or 0.
uint64_t slurm_memory(unsigned slurm_cpus) {
  const uint64_t per_node_mib = slurm_variable("SLURM_MEM_PER_NODE");
  const uint64_t per_cpu_mib = slurm_variable("SLURM_MEM_PER_CPU");
  return std::max(per_node_mib, per_cpu_mib * slurm_cpus) * kMiB;
}

// The limits that the kernel enforces: those of the hardware, of the CPU affinity and of cgroups.
Budget kernel_limits() {
  Budget limits{.memory = installed_memory(), .cpus = usable_cores()};
  for (const fs::path& directory : directories_with_ancestors(current_process_cgroups())) {
    limits.memory = std::min(limits.memory, cgroup_memory_limit(directory));

    const std::optional<uint64_t> cpu_limit = cgroup_cpu_limit(directory);
    if (cpu_limit && *cpu_limit < limits.cpus) limits.cpus = static_cast<unsigned>(*cpu_limit);
  }
  return limits;
}

}  // namespace

Budget Budget::claim(std::optional<uint64_t> memory, std::optional<unsigned> cpus) {
  const auto slurm_cpus = static_cast<unsigned>(slurm_variable("SLURM_CPUS_ON_NODE"));
  if (cpus || slurm_cpus > 0) restrict_cpu_affinity(cpus.value_or(slurm_cpus));

  Budget budget = kernel_limits();
  if (cpus) budget.cpus = *cpus;

  const uint64_t requested_memory = memory.value_or(slurm_memory(slurm_cpus));
  if (requested_memory > 0) {
    budget.memory = std::min(budget.memory, requested_memory);
    budget.requested_memory = requested_memory;
  }
  return budget;
}

unsigned Budget::jobs(uint64_t memory_per_job) const {
  return static_cast<unsigned>(std::clamp<uint64_t>(memory / memory_per_job, 1, cpus));
}

uint64_t available_memory() {
  const std::optional<uint64_t> available_kib = number_for_key("/proc/meminfo", "MemAvailable:");
  uint64_t available = available_kib.value_or(installed_memory() / kKiB) * kKiB;

  for (const fs::path& directory : directories_with_ancestors(current_process_cgroups())) {
    const uint64_t limit = cgroup_memory_limit(directory);
    if (limit >= installed_memory()) continue;
    const uint64_t used = std::min(limit, cgroup_unreclaimable_memory(directory));
    available = std::min(available, limit - used);
  }
  return available;
}

}  // namespace slipway::sandbox
