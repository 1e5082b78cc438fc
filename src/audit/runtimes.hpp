#pragma once

#include "audit/loader.hpp"
#include "audit/report.hpp"

namespace slipway::audit {

// For each copy of a GPU runtime, the programs and modules that load it.
using RuntimeUsers = std::map<const Binary*, std::vector<const Binary*>>;

bool is_gpu_runtime(const Binary& binary);

// Finds several copies of one runtime, and libraries that belong to the host's driver.
void check_runtimes(Audit& audit, const Loader& loader, const RuntimeUsers& users);

}  // namespace slipway::audit
