#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "sandbox/budget.hpp"
#include "sandbox/container.hpp"
#include "sandbox/host.hpp"

namespace slipway::build {

class SshAgent;

struct Options {
  bool no_cache = false;
  bool resume = false;
  bool fail_fast = false;
  sandbox::Budget budget;
  std::vector<std::string> env;  // "NAME=value" for every RUN, in no key
  std::set<std::string> no_cache_stages;
  sandbox::Network network = sandbox::Network::Host;  // of a RUN that does not choose
  std::vector<sandbox::HostEntry> extra_hosts;
  std::map<std::string, std::string> secrets;                   // by id
  std::map<std::string, std::shared_ptr<SshAgent>> ssh_agents;  // by id
  // The same for builds of one Dockerfile: each is compared with the last, to say why a step runs.
  std::string project;
};

}  // namespace slipway::build
