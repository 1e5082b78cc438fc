#pragma once

// Converts parsed RUN, COPY and ADD instructions to "actions", which describe exactly what a build step does.
// The plan_ functions expand variables, and throw an input error for an invalid flag or argument.

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "plan/graph.hpp"
#include "plan/scope.hpp"

namespace slipway::plan {

// Resolves a name in COPY --from or in a mount.
using SourceFinder = std::function<Source(const std::string& name)>;

// One instruction, with the state of its stage just before the instruction.
struct InstructionContext {
  Scope& scope;
  const dockerfile::InstructionSource& written;
  const image::Config& config;
  const SourceFinder& find_source;

  // An input error that points at `word` in the instruction.
  Error error(std::string cause, std::string_view word) const {
    return Error(Fault::Input, std::move(cause)).at(written.place_of(word));
  }
};

template <class Action>
struct PlannedAction {
  Action action;
  std::string created_by;  // the text for the image's history, byte for byte as BuildKit writes it
};

PlannedAction<Run> plan_run(const dockerfile::Run& instruction, const InstructionContext& context);
PlannedAction<Copy> plan_copy(const dockerfile::Copy& instruction, const InstructionContext& context);
std::vector<Mount> plan_mounts(const std::vector<dockerfile::MountFields>& mounts,
                               const InstructionContext& context);

// The arguments of a command. The shell form gets the stage's SHELL, or "/bin/sh -c", in front.
std::vector<std::string> command_line(const dockerfile::Command& command, const image::Config& config);

}  // namespace slipway::plan
