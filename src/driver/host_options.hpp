#pragma once

// Turns the flags that concern this host, such as --memory and --secret, into the options for running steps.

#include "driver/request.hpp"
#include "engine/options.hpp"
#include "site/settings.hpp"

namespace slipway::driver {

// Prepares this host for running steps: works out the budget of memory and cores, reads the secrets and
// starts the SSH agents.
// From this call on, the process uses only as many cores as the budget allows.
engine::Options prepare_host(const HostRequest& request, const site::Settings& settings);

}  // namespace slipway::driver
