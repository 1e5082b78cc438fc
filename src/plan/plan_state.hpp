#pragma once

// The inputs and the mutable state that all stages share while a Dockerfile is planned, that is, turned into
// a graph of build steps.

#include <string>
#include <vector>

#include "dockerfile/dockerfile.hpp"
#include "plan/planner.hpp"
#include "plan/warnings.hpp"

namespace slipway::plan {

enum class PlanMode {
  Build,  // make_graph(): base images are known, and every invalid instruction is an error
  Check,  // validate(): base images are unknown, and some errors become warnings
};

struct PlanState {
  const dockerfile::Dockerfile& file;
  const Options& options;
  PlanMode mode;
  WarningCollector warnings;
  std::vector<std::string> proxy_env;  // "NAME=value" for HTTP_PROXY and the like, given to every RUN
  dockerfile::PlanSizeBudget budget;
};

}  // namespace slipway::plan
