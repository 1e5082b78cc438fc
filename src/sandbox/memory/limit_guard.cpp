// Finds the cgroup limits at which the kernel would kill Slipway or stall the build, and measures the
// distance to those limits.

#include "sandbox/memory/limit_guard.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "base/units.hpp"
#include "sandbox/cgroups.hpp"
#include "sandbox/kernel_files.hpp"

namespace slipway::sandbox {
namespace {

// The margin is 1/16 of the limit, kept within these bounds. The margin must hold the programs' mapped files,
// and all that the steps allocate between two polls. A wider margin refuses more steps that would fit.
constexpr uint64_t kGuardMarginDivisor = 16;
constexpr uint64_t kMinGuardMargin = 16 * kMiB;
constexpr uint64_t kMaxGuardMargin = 512 * kMiB;
// With memory.oom.group, the guard also keeps this much of the whole machine's memory available. This margin
// is narrow, since a busy node may have little memory available for hours.
constexpr uint64_t kMachineGuardMargin = 64 * kMiB;

int64_t signed_difference(uint64_t amount, uint64_t deduction) {
  return static_cast<int64_t>(amount) - static_cast<int64_t>(deduction);
}

}  // namespace

LimitGuard::LimitGuard(std::vector<fs::path> cgroups, fs::path meminfo)
    : cgroups_(std::move(cgroups)),
      meminfo_(std::move(meminfo)),
      guards_machine_(std::ranges::any_of(cgroups_, cgroup_is_killed_whole)) {
  const uint64_t installed_memory = bytes_after_key(read_kernel_file(meminfo_), "MemTotal:");
  for (const fs::path& cgroup : cgroups_) {
    const uint64_t limit = cgroup_memory_limit(cgroup);
    const bool is_guarded = guards_machine_ || cgroup_stalls_at_limit(cgroup);
    if (is_guarded && limit < installed_memory) limits_.push_back({.cgroup = cgroup, .limit = limit});
  }
}

std::optional<uint64_t> LimitGuard::lowest_limit() const {
  if (limits_.empty()) return std::nullopt;
  return std::ranges::min(limits_, {}, &GuardedLimit::limit).limit;
}

std::optional<int64_t> LimitGuard::headroom() const {
  if (limits_.empty() && !guards_machine_) return std::nullopt;

  const std::string meminfo = read_kernel_file(meminfo_);
  if (meminfo.empty()) return std::nullopt;

  // The kernel swaps before it kills or stalls.
  uint64_t swap_left = bytes_after_key(meminfo, "SwapFree:");
  for (const fs::path& cgroup : cgroups_) {
    if (swap_left > 0) swap_left = std::min(swap_left, cgroup_swap_left(cgroup));
  }

  int64_t headroom = INT64_MAX;
  if (guards_machine_) {
    headroom = signed_difference(bytes_after_key(meminfo, "MemAvailable:") + swap_left, kMachineGuardMargin);
  }
  for (const auto& [cgroup, limit] : limits_) {
    const uint64_t margin = std::clamp(limit / kGuardMarginDivisor, kMinGuardMargin, kMaxGuardMargin);
    const uint64_t used = cgroup_unreclaimable_memory(cgroup);
    headroom = std::min(headroom, signed_difference(limit + swap_left, used + margin));
  }
  return headroom;
}

}  // namespace slipway::sandbox
