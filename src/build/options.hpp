#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "sandbox/container.hpp"
#include "sandbox/host.hpp"

namespace slipway::build {

struct Options {
  bool no_cache = false;
  std::set<std::string> no_cache_stages;
  sandbox::Network network = sandbox::Network::Host;  // of a RUN that does not choose
  std::vector<sandbox::HostEntry> extra_hosts;
  std::map<std::string, std::string> secrets;  // by id
};

}  // namespace slipway::build
