#pragma once

// Follows one call of a compiler with ptrace, from its execve to the exit of its last process.
//
// The process really executes the compiler, and stops before the compiler's first instruction. On a hit, the
// process is made to write the cached outputs and to exit. On a miss, the process gets a seccomp filter that
// stops it at each system call that names a file, and then runs. Either way, the step sees the processes,
// the files and the variables that it would see without the cache.

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "compiles/build_tools.hpp"
#include "compiles/service.hpp"
#include "sandbox/compile/watched_compile.hpp"

namespace slipway::sandbox {

// The innermost compile of each thread that is being recorded. Thread-safe.
class CompilesByThread {
 public:
  std::shared_ptr<WatchedCompile> find(pid_t thread) const;
  void set(pid_t thread, std::shared_ptr<WatchedCompile> compile);
  void erase(pid_t thread);

 private:
  mutable std::mutex mutex_;
  std::map<pid_t, std::shared_ptr<WatchedCompile>> compiles_;
};

// What all the tracers of a container share.
struct TracingContext {
  compiles::Service& service;
  compiles::FileSummaries summaries;
  // CompileCaching explains these three members.
  double verified_share = 0;
  bool takes_turns = false;
  compiles::Widening widening;
  // Receives the id and the wait status of a traced process that was killed. The tracer's wait has reaped
  // such a process if the process is the supervisor's own child.
  std::function<void(pid_t, int)> on_killed;
  CompilesByThread compiles{};
};

// Call on the thread that has called attach_until_exec(). Returns when the thread traces nothing any more.
void trace_compiler(TracingContext& context);

}  // namespace slipway::sandbox
