// Groups forked processes into "families" that may share pages, measures a family's real memory with
// /proc/PID/smaps_rollup, and divides that memory among the members.
//
// The members of a family have their stack at the same address. That holds after a double fork too, when the
// process tree no longer shows the relation. Two unrelated processes with equal addresses do no harm, since
// each is a "head", a member that is charged in full.

#include "sandbox/memory/fork_families.hpp"

#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <string>
#include <tuple>

#include "base/units.hpp"
#include "sandbox/kernel_files.hpp"
#include "sandbox/memory/arithmetic.hpp"

namespace slipway::sandbox {
namespace {

using FamilyMembers = std::vector<MonitoredProcess*>;

// Smaller forks and smaller changes are not worth a measurement. This spares the subshells of a script.
constexpr uint64_t kMinMeasuredChange = 2 * kMiB;

// The shares of one core that the measurements may take. Higher shares give fresher figures.
constexpr double kChangedFamilyCoreShare = 0.05;
// A change is urgent if the change could have taken 1/8 of the free memory.
constexpr uint64_t kUrgentChangeDivisor = 8;
constexpr double kUrgentCoreShare = 0.3;
// A family that seems unchanged is measured too, because a single fault can fill a huge page.
constexpr double kQuietFamilyCoreShare = 0.01;
constexpr double kQuietFamilySeconds = 1;

// A member that lost over 1/16 of its size during a measurement has left its pages to the members that were
// read later. Its own reading would count those pages a second time.
constexpr uint64_t kShrinkToleranceDivisor = 16;

bool is_head(const MonitoredProcess* member, const FamilyMembers& members) {
  return member == members.front() || !member->status.is_fork_without_exec;
}

uint64_t size_of_forks(const FamilyMembers& members) {
  uint64_t size = 0;
  for (const MonitoredProcess* member : members) {
    if (!is_head(member, members)) size += member->status.memory;
  }
  return size;
}

void sort_by_seniority(FamilyMembers& members) {
  std::ranges::sort(members, {}, [](const MonitoredProcess* member) {
    return std::tuple(member->status.is_fork_without_exec, member->first_seen, member->pid);
  });
}

// Until a measurement says otherwise, a new fork shares all of its pages.
void estimate_inherited_memory(const FamilyMembers& members, double now) {
  for (MonitoredProcess* member : members) {
    if (is_head(member, members)) {
      member->inherited_memory = 0;
    } else if (member->first_seen == now) {
      member->inherited_memory = member->status.memory;
    } else {
      member->inherited_memory = std::min(member->inherited_memory, member->status.memory);
    }
  }
}

// The child of vfork or posix_spawn uses its parent's very address space, and shows its parent's figures.
bool borrows_address_space(const MonitoredProcess& process) {
  return ::syscall(SYS_kcmp, process.pid, process.status.parent, KCMP_VM, 0, 0) == 0;
}

// Returns nullopt if the process has exited, or if this user may not inspect the process.
std::optional<PageShare> read_page_share(pid_t pid) {
  const std::string rollup = read_kernel_file(process_directory(pid) / "smaps_rollup");
  if (!number_after_key(rollup, "Pss_Anon:")) return std::nullopt;
  return PageShare{
      .size = bytes_after_key(rollup, "Anonymous:") + bytes_after_key(rollup, "Swap:"),
      .proportional_size = bytes_after_key(rollup, "Pss_Anon:") + bytes_after_key(rollup, "SwapPss:")};
}

bool has_kept_its_pages(const MonitoredProcess& member) {
  const std::optional<ProcessStatus> status = ProcessStatus::read(member.pid);
  const uint64_t size_before = member.status.memory;
  return status && status->stack_start == member.status.stack_start &&
         status->memory >= size_before - size_before / kShrinkToleranceDivisor;
}

void measure_family(const FamilyMembers& members) {
  std::vector<std::pair<MonitoredProcess*, std::optional<PageShare>>> readings;
  for (MonitoredProcess* member : members) {
    if (!is_head(member, members) && borrows_address_space(*member)) {
      member->inherited_memory = member->status.memory;
    } else {
      readings.emplace_back(member, read_page_share(member->pid));
    }
  }

  FamilyMembers measured;
  std::vector<PageShare> shares;
  for (auto& [member, share] : readings) {
    if (share && has_kept_its_pages(*member)) {
      share->is_head = is_head(member, members);
      measured.push_back(member);
      shares.push_back(*share);
    } else if (is_head(member, members)) {
      // Without the head's share, the other shares cannot be interpreted.
      return;
    }
  }

  const std::vector<uint64_t> charges = divide_family_memory(shares);
  for (size_t index = 0; index < measured.size(); ++index) {
    measured[index]->inherited_memory = subtract_or_zero(shares[index].size, charges[index]);
  }
}

}  // namespace

std::vector<uint64_t> divide_family_memory(const std::vector<PageShare>& members) {
  // A fork's weight grows with the pages that the fork does not share with the whole family.
  const auto weight_of = [&](const PageShare& member) {
    return static_cast<double>(subtract_or_zero(member.proportional_size, member.size / members.size()) + 1);
  };

  uint64_t family_memory = 0;
  uint64_t memory_of_heads = 0;
  double total_weight = 0;
  for (const PageShare& member : members) {
    family_memory += member.proportional_size;
    if (member.is_head) {
      memory_of_heads += member.size;
    } else {
      total_weight += weight_of(member);
    }
  }

  const uint64_t memory_of_forks = subtract_or_zero(family_memory, memory_of_heads);
  std::vector<uint64_t> charges;
  for (const PageShare& member : members) {
    uint64_t charge = member.size;
    if (!member.is_head) {
      charge = std::min(charge, fraction_of(memory_of_forks, weight_of(member) / total_weight));
    }
    charges.push_back(charge);
  }
  return charges;
}

void ForkFamilies::update(MonitoredProcesses& processes, uint64_t free_memory, Precision precision,
                          double now) {
  std::map<FamilyId, Members> members_by_family;
  for (auto& [pid, process] : processes) {
    if (process.status.memory == 0) continue;
    members_by_family[{process.step, process.status.stack_start}].push_back(&process);
  }

  std::map<FamilyId, Family> live_families;
  std::vector<FamilyId> due_families;
  for (auto& [id, members] : members_by_family) {
    sort_by_seniority(members);
    estimate_inherited_memory(members, now);
    if (size_of_forks(members) < kMinMeasuredChange) continue;

    Family& family = live_families[id];
    const auto known = families_.find(id);
    if (known == families_.end()) {
      set_baselines(family, {members.front()}, now);
    } else {
      family = std::move(known->second);
    }
    if (precision == Precision::Exact || is_due(family, members, free_memory, now))
      due_families.push_back(id);
  }
  families_ = std::move(live_families);

  if (due_families.empty()) return;
  cost_.run(now, [&] {
    for (const FamilyId& id : due_families) {
      measure_family(members_by_family[id]);
      set_baselines(families_[id], members_by_family[id], now);
    }
  });
}

void ForkFamilies::set_baselines(Family& family, const Members& members, double now) {
  family.baselines.clear();
  for (const MonitoredProcess* member : members) {
    family.baselines[member->pid] = {.size = member->status.memory,
                                     .page_faults = member->status.page_faults};
  }
  family.measured_at = now;
}

// Returns by how many bytes the family's charges may be wrong. Each fault may have copied a shared page, and
// each page that a member has given up may have passed to another member.
uint64_t ForkFamilies::possible_change(const Family& family, const Members& members) {
  const auto page_size = static_cast<uint64_t>(::sysconf(_SC_PAGESIZE));
  std::map<pid_t, Baseline> departed = family.baselines;
  uint64_t change = 0;
  for (const MonitoredProcess* member : members) {
    const ProcessStatus& status = member->status;
    const auto baseline = family.baselines.find(member->pid);
    if (baseline == family.baselines.end()) {
      change += status.page_faults * page_size;
      change += subtract_or_zero(status.memory, members.front()->status.memory);
    } else {
      change += subtract_or_zero(status.page_faults, baseline->second.page_faults) * page_size;
      change += subtract_or_zero(baseline->second.size, status.memory);
      departed.erase(member->pid);
    }
  }
  for (const auto& [pid, baseline] : departed) change += baseline.size;
  return std::min(change, size_of_forks(members));
}

bool ForkFamilies::is_due(const Family& family, const Members& members, uint64_t free_memory,
                          double now) const {
  const uint64_t change = possible_change(family, members);
  if (change < kMinMeasuredChange) {
    return now - family.measured_at >= kQuietFamilySeconds && cost_.is_affordable(kQuietFamilyCoreShare, now);
  }
  if (change > free_memory / kUrgentChangeDivisor) return cost_.is_affordable(kUrgentCoreShare, now);
  return cost_.is_affordable(kChangedFamilyCoreShare, now);
}

}  // namespace slipway::sandbox
