#pragma once

// Collects the reads of a container's command (reads.hpp). Runs in the supervisor, the helper process that
// started the container. A seccomp filter makes each system call that names a file wait for the supervisor.

#include <linux/seccomp.h>

#include <mutex>
#include <string>

#include "sandbox/compile/tracee.hpp"
#include "sandbox/reads/reads.hpp"
#include "sandbox/seccomp_filter.hpp"

namespace slipway::sandbox {

// Adds the rules for the calls that a ReadTracker must see.
void add_read_tracking_rules(SeccompFilter& filter);

// Thread-safe.
class ReadTracker {
 public:
  // Call while the caller waits for the reply to `notification`. Ignores the calls that name no file.
  void observe(const seccomp_notif& notification);

  // Returns no reads at all if the command may have reached a file unseen.
  Reads reads() const;

 private:
  void add_call(const SystemCall& call);
  void add_path(const std::string& path, ReadDepth depth);
  void add_interpreters(pid_t thread, std::string program);

  mutable std::mutex mutex_;  // guards the members below
  Reads reads_;
  bool is_incomplete_ = false;
};

}  // namespace slipway::sandbox
