#pragma once

// RUN, COPY and ADD: from an instruction to the action of a step.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "plan/graph.hpp"
#include "plan/scope.hpp"

namespace slipway::plan {

// What a name in --from or in a mount stands for.
using SourceFinder = std::function<Source(const std::string& name)>;

// The stage as it is just before the instruction.
struct InstructionContext {
  Scope& scope;
  const dockerfile::Written& written;
  const image::Config& config;
  const SourceFinder& find_source;

  // An input error at the place of `word`.
  Error error(std::string cause, std::string_view word) const {
    return Error(Fault::Input, std::move(cause)).at(written.place_of(word));
  }
};

template <class Action>
struct Planned {
  Action action;
  std::string created_by;  // for the image's history
};

Planned<Run> plan_run(const dockerfile::Run& run, const InstructionContext& here);
Planned<Copy> plan_copy(const dockerfile::Copy& copy, const InstructionContext& here);
std::vector<Mount> plan_mounts(const std::vector<dockerfile::MountFields>& mounts,
                               const InstructionContext& here);

// With the stage's shell in front, if it is in the shell form.
std::vector<std::string> command_line(const dockerfile::Command& command, const image::Config& config);

}  // namespace slipway::plan
