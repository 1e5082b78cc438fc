#pragma once

// `slipway run`: runs a command in a container that is made from an image.
// What the command changes in the image is dropped.

#include <optional>
#include <string>
#include <vector>

#include "sandbox/container.hpp"
#include "sandbox/gpus.hpp"

namespace slipway::driver {

struct RunRequest {
  std::string image;
  std::vector<std::string> command;       // empty: the image's CMD
  std::optional<std::string> entrypoint;  // replaces the image's ENTRYPOINT; empty text removes it
  std::vector<std::string> env;           // "NAME=value"; a lone "NAME" takes the value from this process
  std::vector<sandbox::Mount> volumes;
  std::string directory;  // empty: the image's WORKDIR
  std::string user;       // empty: the image's USER
  sandbox::Network network = sandbox::Network::Host;
  std::string gpus;  // as Docker's --gpus; empty for none
};

// Runs on this process's standard streams. Returns the command's exit status.
int run_image(const RunRequest& request, const sandbox::WarningCallback& warn);

// Copies this process's TERM into a container's variables, if standard output is a terminal.
void pass_terminal_type(std::vector<std::string>& env);

}  // namespace slipway::driver
