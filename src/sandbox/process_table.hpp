#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>

namespace slipway::sandbox {

struct ProcessStatus {
  std::string name;
  char state = 0;  // as ps shows it
  pid_t parent = 0;
  bool is_forked = false;  // it has not run a program of its own, so it started with its parent's memory
  uint64_t ticks = 0;      // of processor time
  uint64_t memory = 0;     // resident, and no file's

  // Unset if it is gone.
  static std::optional<ProcessStatus> of(pid_t pid);
};

// Finds the descendants of some processes in /proc, which needs no cgroup and no privilege.
class ProcessTable {
 public:
  void add_root(pid_t pid) { roots_[pid] = pid; }
  // The root of each process that has one, apart from the roots themselves. A process is asked for its parent
  // only when it is first seen.
  std::map<pid_t, pid_t> descendants();

 private:
  std::optional<pid_t> root_of(pid_t pid);

  std::map<pid_t, pid_t> roots_;  // 0 for a process that is not ours
};

}  // namespace slipway::sandbox
