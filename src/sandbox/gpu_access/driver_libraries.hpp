#pragma once

// Adds the host's GPU driver libraries to the files that are mounted into a container. An image cannot
// contain these libraries, because they must match the host's kernel module.

#include "sandbox/gpus.hpp"

namespace slipway::sandbox {

// Mounts `library` in GpuAccess::kLibraries, under its own name and under the name of each link to it, such
// as its SONAME. The dynamic loader then finds the library without an entry in ld.so.cache.
void add_driver_library(GpuAccess& access, const fs::path& library);

// Finds NVIDIA's driver on the host, and adds its compute libraries and nvidia-smi.
// Throws if libcuda.so.1 cannot be found.
void add_nvidia_driver(GpuAccess& access);

}  // namespace slipway::sandbox
