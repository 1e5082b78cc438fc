#pragma once

// Finds GPUs by looking in /dev and /sys. This is the fallback for a host without Container Device Interface
// (CDI) files that describe its GPUs.

#include <vector>

#include "sandbox/gpu_access/selection.hpp"
#include "sandbox/gpus.hpp"

namespace slipway::sandbox {

// Adds the device nodes of the selected NVIDIA and AMD GPUs to `access`, and returns the number of GPUs.
// For NVIDIA, the driver's libraries are added too.
size_t add_host_gpus(GpuAccess& access, const GpuSelection& selection);

// The render node of each AMD GPU, in the order in which ROCm numbers the GPUs.
// `root` is the directory that holds dev/ and sys/.
std::vector<fs::path> amd_render_nodes(const fs::path& root);

}  // namespace slipway::sandbox
