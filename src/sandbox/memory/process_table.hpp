#pragma once

// Finds and measures the processes of containers by reading /proc. No cgroup and no privilege is needed.

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace slipway::sandbox {

// A snapshot of one process.
struct ProcessStatus {
  // The kernel's name for the process, such as "cc1plus".
  std::string program;
  // The letter that ps shows: R is running, S is sleeping, D is waiting for I/O, T is stopped.
  char state = 0;
  pid_t parent = 0;
  // Whether the process has not called exec since its fork. Such a process started with its parent's memory.
  bool is_fork_without_exec = false;
  // The processor time that the process has used, in clock ticks.
  uint64_t cpu_ticks = 0;
  // The resident memory that is not backed by a file, in bytes.
  uint64_t memory = 0;

  // Returns nullopt if the process no longer exists.
  static std::optional<ProcessStatus> read(pid_t pid);
  // Parses the content of /proc/PID/stat and of /proc/PID/statm. Returns nullopt if either is incomplete.
  static std::optional<ProcessStatus> parse(std::string_view stat, std::string_view statm);
};

// Tracks the descendants of some children of this process, which are called the roots.
class ProcessTable {
 public:
  void add_root(pid_t pid) { root_by_pid_[pid] = pid; }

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
