#pragma once

#include "driver/request.hpp"
#include "engine/options.hpp"
#include "site/settings.hpp"

namespace slipway::driver {

// Acts on a HostRequest: claims the budget, reads the secrets and starts the SSH agents.
// From this call on, the process keeps to the budget's cores.
engine::Options prepare_host(const HostRequest& request, const site::Settings& settings);

}  // namespace slipway::driver
