#pragma once

// The system calls through which a compiler reaches files, and what each call does with which path.

#include <linux/seccomp.h>

#include <string>
#include <vector>

#include "compiles/recording.hpp"
#include "sandbox/compile/tracee.hpp"

namespace slipway::sandbox {

// A seccomp filter, as a BPF program, that stops a traced process at each such call.
// The filter leaves out execve, which the container's own filter reports.
const std::string& file_call_filter();

// The calls in which effects_of() finds paths.
std::vector<int> numbers_of_path_calls();

struct PathAccess {
  compiles::Access access;
  std::string path;  // absolute
};

struct CallEffects {
  std::vector<PathAccess> accesses;
  // What the call writes to descriptor 1 or 2.
  std::optional<compiles::Message> message;
  bool changes_directory = false;
  // Why a compile that makes the call cannot be cached. Usually empty.
  std::string objection;
};

// Completes a path that the thread has named. `directory` is a descriptor or AT_FDCWD, as for openat().
// `working_directory` may be empty if it is unknown.
std::string absolute_path(pid_t thread, std::string_view path, int directory,
                          const std::string& working_directory);
// Like absolute_path(), for a path in the thread's memory. A null address gives an empty string.
std::string path_at_address(pid_t thread, uint64_t address, int directory,
                            const std::string& working_directory);

// The call for which a seccomp filter has notified the supervisor.
SystemCall call_of(const seccomp_notif& notification);

// Describes a call at whose start the thread is waiting. `working_directory` may be empty if it is unknown.
CallEffects effects_of(const SystemCall& call, const std::string& working_directory);

}  // namespace slipway::sandbox
