#pragma once

// Tells the Dockerfile linter what a script does with the output of curl or wget.

#include <span>

#include "check/shell_command.hpp"

namespace slipway::check {

// One curl or wget command, with its surroundings.
struct Download {
  const ShellCommand& command;
  const ShellCommand* pipe_reader = nullptr;  // the command that the download is piped into, if any
  bool is_verified = false;                   // a later command compares a checksum or a signature

  // As in `curl URL | sh` or `sh -c "$(curl URL)"`.
  bool is_executed() const;
  // Whether the download ends up in files, directly or through an unpacker.
  bool is_saved() const;
};

// Whether any of the commands compares a checksum or verifies a signature.
bool has_verification(std::span<const ShellCommand> commands);

}  // namespace slipway::check
