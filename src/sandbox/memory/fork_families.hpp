#pragma once

// Counts the pages that forked processes share only once.
//
// A fork shares its parent's pages until either process writes to them. The cheap figures of /proc count
// such a page for every process, and do not change when the page is copied. The proportional set size (PSS)
// is exact, but the kernel walks a process's page tables to compute the PSS, for milliseconds a gigabyte.
//
// So the PSS is read only in a "family": processes that descend from one exec by forks alone. A compiler that
// runs by itself is in no family. A family is measured only when page faults or exits suggest a change.
//
// The "head" of a family is the process that called exec, or else the oldest member. The head is charged in
// full, so that a process does not seem to shrink when it forks. The other members are charged for the rest.

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "sandbox/memory/monitored_process.hpp"
#include "sandbox/memory/sampling_cost.hpp"

namespace slipway::sandbox {

// The anonymous memory of one member of a family, resident or swapped out, in bytes.
struct PageShare {
  bool is_head = false;
  // With each shared page counted in full.
  uint64_t size = 0;
  // With each shared page divided among the processes that share the page.
  uint64_t proportional_size = 0;
};

// Returns the bytes to charge to each member. The charges add up to the memory that the family really holds.
std::vector<uint64_t> divide_family_memory(const std::vector<PageShare>& members);

enum class Precision {
  Affordable,  // Costly measurements are spaced out, so their figures may be somewhat old.
  Exact,       // Everything is measured afresh.
};

// Not thread-safe. Times are seconds on a monotonic clock.
class ForkFamilies {
 public:
  // Updates `inherited_memory` of every process from its `status`.
  // The lower `free_memory` is, the sooner a family that may have changed is measured.
  void update(MonitoredProcesses& processes, uint64_t free_memory, Precision precision, double now);

 private:
  using Members = std::vector<MonitoredProcess*>;  // the oldest comes first
  using FamilyId = std::pair<const GovernedStep*, uint64_t>;

  // A member, as of the family's last measurement.
  struct Baseline {
    uint64_t size = 0;
    uint64_t page_faults = 0;
  };

  struct Family {
    std::map<pid_t, Baseline> baselines;
    double measured_at = 0;
  };

  static void set_baselines(Family& family, const Members& members, double now);
  static uint64_t possible_change(const Family& family, const Members& members);
  bool is_due(const Family& family, const Members& members, uint64_t free_memory, double now) const;

  std::map<FamilyId, Family> families_;
  SamplingCost cost_;
};

}  // namespace slipway::sandbox
