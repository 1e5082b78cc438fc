#pragma once

// Finds GPUs through the Container Device Interface (CDI).

#include "sandbox/gpu_access/selection.hpp"
#include "sandbox/gpus.hpp"

namespace slipway::sandbox {

// Adds the selected devices of the host's CDI specifications to `access`, and returns their number.
// The specifications are read from $CDI_SPEC_DIRS, or else from /etc/cdi and /var/run/cdi.
// Throws if a specification is invalid, or names a file that does not exist.
size_t add_cdi_gpus(GpuAccess& access, const GpuSelection& selection);

}  // namespace slipway::sandbox
