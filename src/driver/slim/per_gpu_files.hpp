#pragma once

// Some of AMD's libraries keep separate files for each GPU, in a kernel directory or as kpack archives.

#include <map>

#include "audit/inventory.hpp"
#include "gpu/kept_code.hpp"

namespace slipway::driver {

// Returns the per-GPU files, in any layer, that slimming removes. Each path maps to its GPU's name.
std::map<RootPath, std::string> find_files_of_other_gpus(const audit::Inventory& inventory,
                                                         const gpu::KeptCode& kept);

}  // namespace slipway::driver
