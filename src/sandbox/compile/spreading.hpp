#pragma once

// The tracer's part in a step that runs on several nodes at once: raises the job counts of build tools, and
// holds each compiler until its turn has come. docs/nodes.md describes the whole.

#include <sys/types.h>

#include <functional>

#include "compiles/build_tools.hpp"
#include "compiles/compile.hpp"

namespace slipway::sandbox {

// `process` has just executed `command`, and is stopped at PTRACE_EVENT_EXEC.
void widen_if_build_tool(pid_t process, const compiles::Command& command, const compiles::Widening& widening,
                         compiles::Service& service);

// A compile's place in the queue of its node. The destructor gives the place up, as for a killed compiler.
class PlaceInQueue {
 public:
  // `process` is stopped before the compiler's first instruction.
  PlaceInQueue(pid_t process, const compiles::Compile& compile, compiles::Service& service);
  PlaceInQueue(const PlaceInQueue&) = delete;
  PlaceInQueue& operator=(const PlaceInQueue&) = delete;
  ~PlaceInQueue() { leave(compiles::TurnEnding::Killed); }

  // Returns true once `serve_from_cache` has succeeded, or false once the compiler may run.
  // Throws TraceeEnded if the process is killed meanwhile.
  bool await_result_or_turn(const std::function<bool()>& serve_from_cache);
  // Call when the compiler has exited, and its result has been stored.
  void complete() { leave(compiles::TurnEnding::Completed); }

 private:
  void leave(compiles::TurnEnding ending);

  pid_t process_;
  compiles::Service& service_;
  compiles::TurnRequest request_;
  bool has_left_ = false;
};

}  // namespace slipway::sandbox
