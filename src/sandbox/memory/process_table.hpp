#pragma once

// Finds and measures the processes of containers by reading /proc. No cgroup and no privilege is needed.

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.hpp"

namespace slipway::sandbox {

// Returns /proc/PID.
fs::path process_directory(pid_t pid);

// A snapshot of one process.
struct ProcessStatus {
  // The kernel's name for the process, such as "cc1plus".
  std::string program;
  // The letter that ps shows: R is running, S is sleeping, D is waiting for I/O, T is stopped.
  char state = 0;
  pid_t parent = 0;
  // Whether the process has not called exec since its fork. Such a process started with its parent's memory.
  bool is_fork_without_exec = false;
  // The address of the main stack. An exec chooses the address, and a fork keeps the address.
  uint64_t stack_start = 0;
  uint64_t thread_count = 0;
  // When the process was forked, in clock ticks since the boot. This tells apart two owners of one pid.
  uint64_t start_ticks = 0;
  // The processor time that the process has used, in clock ticks.
  uint64_t cpu_ticks = 0;
  // The same for the exited descendants that the process has waited for.
  uint64_t children_cpu_ticks = 0;
  // The page faults since the process was forked.
  uint64_t page_faults = 0;
  // The anonymous memory, resident or swapped out, in bytes. Pages that a fork still shares are included.
  uint64_t memory = 0;

  bool is_runnable_or_in_io() const { return state == 'R' || state == 'D'; }

  // Returns nullopt if the process no longer exists.
  static std::optional<ProcessStatus> read(pid_t pid);
  // Parses the content of /proc/PID/stat and of /proc/PID/statm. Returns nullopt if either is incomplete.
  // Neither file tells of swapped memory.
  static std::optional<ProcessStatus> parse(std::string_view stat, std::string_view statm);
};

// Tracks the descendants of some children of this process, which are called the roots.
class ProcessTable {
 public:
  void add_root(pid_t pid) { root_by_pid_[pid] = pid; }
  // Makes the next scan read the ancestry of `pid` again.
  void forget(pid_t pid) { root_by_pid_.erase(pid); }

  // Scans /proc, and returns a map from each live descendant to its root. The roots are not keys of the map.
  // The ancestry of a process is read only once, when the process is first seen.
  std::map<pid_t, pid_t> scan_descendants();

 private:
  static constexpr pid_t kNoRoot = 0;

  // Returns kNoRoot for an unrelated process, and nullopt if the answer must wait for the next scan.
  std::optional<pid_t> find_root(pid_t pid);

  std::map<pid_t, pid_t> root_by_pid_;  // also caches the unrelated processes, with kNoRoot
};

}  // namespace slipway::sandbox
