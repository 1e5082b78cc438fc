#pragma once

// `slipway shell`: runs a shell or a command in a container with the files that a failed step left, and with
// the step's variables and mounts.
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

// Receives the notices and warnings that Slipway prints before the command starts.
struct ShellMessages {
  std::function<void(std::string_view)> print;
  std::function<void(const Warning&)> warn;
};

// Runs on this process's standard streams. Returns the command's exit status.
int enter_failed_step(const ShellRequest& request, const ShellMessages& messages);

}  // namespace slipway::driver
