#pragma once

// `slipway shell`: a command in the files that a failed step left, with the step's variables and mounts.
// What the command changes is dropped.

#include <functional>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace slipway::driver {

struct ShellRequest {
  std::string build;  // a build's number; empty: the latest build from this directory, else the latest of all
  std::string stage;  // empty: any stage
  std::vector<std::string> command;  // empty: a shell
  std::string script;                // for the shell's -c
};

// Where the messages before the command go.
struct ShellMessages {
  std::function<void(std::string_view)> print;
  std::function<void(const Warning&)> warn;
};

// Runs on this process's standard streams. Returns the command's exit status.
int enter_failed_step(const ShellRequest& request, const ShellMessages& messages);

}  // namespace slipway::driver
