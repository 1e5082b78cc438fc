#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "sandbox/container.hpp"
#include "sandbox/host.hpp"

namespace slipway::build {

class SshAgent;

struct Options {
  bool no_cache = false;
  std::set<std::string> no_cache_stages;
  sandbox::Network network = sandbox::Network::Host;  // of a RUN that does not choose
  std::vector<sandbox::HostEntry> extra_hosts;
  std::map<std::string, std::string> secrets;                   // by id
  std::map<std::string, std::shared_ptr<SshAgent>> ssh_agents;  // by id
  std::string project;  // the same for builds of one Dockerfile: each is compared with the last, to say why a
                        // step runs
};

}  // namespace slipway::build
