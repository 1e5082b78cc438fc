#pragma once

// The command that a container runs, and the settings of its process.

#include <string>
#include <vector>

#include "base/host_entry.hpp"
#include "base/root_path.hpp"
#include "plan/graph.hpp"
#include "sandbox/container.hpp"

namespace slipway::engine {

struct ProcessSpec {
  std::vector<std::string> args;
  std::vector<std::string> env;  // "NAME=value"
  RootPath directory;            // the working directory
  std::string user;              // "user[:group]", by name or number; empty means root
  std::string hostname;          // empty means the default hostname
  sandbox::Network network = sandbox::Network::Host;
  std::vector<HostEntry> extra_hosts;  // more lines for /etc/hosts
  ProcessLimits limits;
};

// The process of a RUN, with only those environment variables that are part of the cache key.
ProcessSpec process_of(const plan::Run& run);

}  // namespace slipway::engine
