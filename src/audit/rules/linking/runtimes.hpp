#pragma once

// Two rules about the libraries through which a process reaches the GPU:
//   TwoRuntimes     an image has different copies of the CUDA, HIP or HSA runtime
//   DriverLibrary   an image has a library of NVIDIA's driver, which must come from the host

#include <map>
#include <vector>

#include "audit/loader.hpp"
#include "audit/rules/rules.hpp"

namespace slipway::audit {

// For each copy of a GPU runtime, the programs and Python modules that load the copy.
using RuntimeUsers = std::map<const Binary*, std::vector<const Binary*>>;

// Whether the binary is the CUDA, HIP or HSA runtime.
bool is_gpu_runtime(const Binary& binary);

// Applies both rules to all of the loader's binaries.
void check_runtimes_and_driver(AuditContext& context, const Loader& loader, const RuntimeUsers& users);

}  // namespace slipway::audit
