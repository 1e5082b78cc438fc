#pragma once

// Finds GPUs by looking in /dev. This is the fallback for a host without Container Device Interface (CDI)
// files that describe its GPUs.

#include "sandbox/gpu_access/selection.hpp"
#include "sandbox/gpus.hpp"

namespace slipway::sandbox {

// Adds the device nodes of the selected NVIDIA and AMD GPUs to `access`, and returns the number of GPUs.
// For NVIDIA, the driver's libraries are added too.
size_t add_host_gpus(GpuAccess& access, const GpuSelection& selection);

}  // namespace slipway::sandbox
