// Converts a planned RUN into the settings of the process that its container runs.

#include "engine/run/process_spec.hpp"

namespace slipway::engine {

ProcessSpec process_of(const plan::Run& run) {
  // The default network is the host's network.
  const bool is_offline = run.network == plan::Network::None;
  return {.args = run.args,
          .env = run.env,
          .directory = run.directory,
          .user = run.user,
          .hostname = run.hostname,
          .network = is_offline ? sandbox::Network::None : sandbox::Network::Host,
          .extra_hosts = run.extra_hosts,
          .limits = run.limits};
}

}  // namespace slipway::engine
