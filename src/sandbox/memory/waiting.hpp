#pragma once

// The part of the pausing policy (pausing.hpp) that decides which processes are worth waiting for.
//
// A compiler will exit and free its memory, so other processes may wait for a compiler. A "daemon", such as
// the server of Bazel or sccache, stays until its step ends. No memory is reserved for a daemon, and no
// process waits for a daemon. Daemons are known by their behaviour, and not by name.

#include <cstdint>
#include <optional>

#include "sandbox/memory/watched_process.hpp"

namespace slipway::sandbox {

// Sets `is_daemon` of every process. A daemon has not worked for a while, and is not one of a batch of jobs:
// no other process of its program is growing or paused.
void mark_daemons(const WatchedProcesses& processes, double now);

// The first process in the policy's queue for memory normally runs. When memory is nearly full, even
// that process waits, provided that another process may exit and free its memory. The wait is bounded,
// because that other process may depend on the first process.
class WaitAtLimit {
 public:
  // To be called once for each decision, before must_wait().
  void update(uint64_t total_memory, uint64_t ceiling, double now);

  bool must_wait(const WatchedProcess& first, const WatchedProcesses& processes, uint64_t ceiling,
                 double now) const;

 private:
  std::optional<double> nearly_full_since_;  // unset unless memory is nearly full
};

}  // namespace slipway::sandbox
