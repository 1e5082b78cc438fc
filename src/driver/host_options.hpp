#pragma once

// Turns the flags that concern this host, such as --memory and --secret, into the options for running steps.

#include <string>
#include <vector>

#include "driver/request.hpp"
#include "engine/options.hpp"
#include "site/settings.hpp"

namespace slipway::driver {

// Prepares this host for running steps: works out the budget of memory and cores, reads the secrets and
// starts the SSH agents.
// From this call on, the process uses only as many cores as the budget allows.
engine::Options prepare_host(const HostRequest& request, const site::Settings& settings);

// Replaces the secrets and the SSH agents in `options` with those of the request.
void set_credentials(engine::Options& options, const HostRequest& request);

// The flags that make a worker on another node treat compiles as the request says.
// This host's site settings are not passed on, because a worker reads its own.
std::vector<std::string> flags_for_workers(const BuildRequest& request);

}  // namespace slipway::driver
