#pragma once

// Faults that a Dockerfile shows before it is built. docs/check.md lists the rules.

#include <map>

#include "base/finding.hpp"
#include "plan/planner.hpp"

namespace slipway::check {

using Contexts = std::map<std::string, std::string>;  // as --build-context gives them

// The planner's warnings and the findings of the rules, in the order of the file, less those that are
// silenced. It reads nothing else, and throws for a file that could never build.
std::vector<Finding> examine(const dockerfile::Dockerfile& file, const plan::Options& options,
                             const Contexts& contexts = {});

// What a build adds to its graph's own warnings: the rules' errors, then their warnings, in the stages that
// it needs. Under "# check=error=true", it throws for a rule that BuildKit would stop at too.
std::vector<Warning> warnings_for(const plan::Graph& graph, const dockerfile::Dockerfile& file,
                                  const plan::Options& options, const Contexts& contexts);

}  // namespace slipway::check
