#pragma once

// A linter for Dockerfiles. docs/check.md lists the rules, and rules/ implements them.
// The linter reads only the parsed file. It needs no network, no local images and no build context.

#include <map>
#include <string>
#include <vector>

#include "base/finding.hpp"
#include "plan/planner.hpp"

namespace slipway::check {

// The location of each --build-context flag, by the context's name.
// The rules need the names so that they do not mistake a context for an image.
using Contexts = std::map<std::string, std::string>;

// For `slipway check`. Returns the planner's warnings and the rules' findings for all stages, sorted by line.
// Silenced findings are left out. Repeats are kept, for merge_repeats().
// Throws an input error for a file that could never build.
std::vector<Finding> examine(const dockerfile::Dockerfile& file, const plan::Options& options,
                             const Contexts& contexts = {});

// For `slipway build`, which shows these warnings in addition to Graph::warnings.
// Returns the rules' errors and then their warnings, but no notes, and only for the stages in `graph`.
// Repeats are merged.
// Under "# check=error=true", throws for any rule that would also fail a build with BuildKit.
// Also removes the source lines that hold a secret from Graph::warnings.
std::vector<Warning> warnings_for(plan::Graph& graph, const dockerfile::Dockerfile& file,
                                  const plan::Options& options, const Contexts& contexts);

}  // namespace slipway::check
