#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sandbox/budget.hpp"

namespace slipway::engine {

class SshAgent;

// How this host runs steps. No option here is part of a cache key: those options are in plan::Options.
struct Options {
  bool resume = false;
  bool fail_fast = false;
  sandbox::Budget budget;
  std::vector<std::string> env;                                 // --build-env: "NAME=value" for every RUN
  std::map<std::string, std::string> secrets;                   // by id
  std::map<std::string, std::shared_ptr<SshAgent>> ssh_agents;  // by id
  // The same text for all builds of one build file. A build is compared with the project's previous build, to
  // say why a step runs and to find the step to resume.
  std::string project;
};

}  // namespace slipway::engine
