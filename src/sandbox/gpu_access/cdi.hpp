#pragma once

// Finds GPUs through the Container Device Interface (CDI).

#include <vector>

#include "sandbox/gpu_access/cdi_files.hpp"
#include "sandbox/gpu_access/selection.hpp"
#include "sandbox/gpus.hpp"

namespace slipway::sandbox {

// Adds the selected devices of `specifications` to `access`.
// Returns how many of the requested GPUs or names were found. A selection of all GPUs counts as one name.
size_t add_cdi_gpus(GpuAccess& access, const GpuSelection& selection,
                    const std::vector<CdiSpecification>& specifications);

}  // namespace slipway::sandbox
