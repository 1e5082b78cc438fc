#include "sandbox/budget.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"

namespace slipway::sandbox {
namespace {

// The number in a file, or the nth of several; unset for "max", -1 or no file.
std::optional<uint64_t> number_in(const fs::path& file, size_t nth = 0) {
  if (::access(file.c_str(), R_OK) != 0) return std::nullopt;
  const std::vector<std::string> words = split(trim(read_file(file)), ' ');
  return nth < words.size() ? parse_number<uint64_t>(words[nth]) : std::nullopt;
}

// This process's cgroups and all above them. Inside a container, only the top may be there.
std::vector<fs::path> own_cgroups() {
  std::vector<fs::path> folders;
  for (const std::string& line :
       split(is_file("/proc/self/cgroup") ? read_file("/proc/self/cgroup") : "", '\n')) {
    const auto [controllers, path] = cut(cut(line, ':').after.value_or(""), ':');
    for (fs::path below = fs::path(path.value_or("")).relative_path(); path; below = below.parent_path()) {
      folders.push_back(fs::path("/sys/fs/cgroup") / controllers / below);
      if (below.empty()) break;
    }
  }
  return folders;
}

}  // namespace

Budget Budget::of_host() {
  Budget budget{static_cast<uint64_t>(::sysconf(_SC_PHYS_PAGES)) * ::sysconf(_SC_PAGESIZE), usable_cores()};
  const auto limit_memory = [&](std::optional<uint64_t> bytes) {
    if (bytes > 0) budget.memory = std::min(budget.memory, *bytes);
  };
  const auto limit_cpus = [&](std::optional<uint64_t> quota, std::optional<uint64_t> period) {
    if (quota > 0 && period > 0)
      budget.cpus = static_cast<unsigned>(std::min<uint64_t>(budget.cpus, (*quota + *period - 1) / *period));
  };
  for (const fs::path& folder : own_cgroups()) {
    for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"})
      limit_memory(number_in(folder / file));
    limit_cpus(number_in(folder / "cpu.max"), number_in(folder / "cpu.max", 1));
    limit_cpus(number_in(folder / "cpu.cfs_quota_us"), number_in(folder / "cpu.cfs_period_us"));
  }
  const auto slurm = [](const char* name) {
    return parse_number<uint64_t>(host_variable(name).value_or("")).value_or(0);
  };
  limit_cpus(slurm("SLURM_CPUS_ON_NODE"), 1);
  limit_memory(slurm("SLURM_MEM_PER_NODE") * kMiB);
  limit_memory(slurm("SLURM_MEM_PER_CPU") * slurm("SLURM_CPUS_ON_NODE") * kMiB);
  return budget;
}

unsigned Budget::jobs(uint64_t memory_of_one) const {
  return static_cast<unsigned>(std::clamp<uint64_t>(memory / memory_of_one, 1, cpus));
}

}  // namespace slipway::sandbox
