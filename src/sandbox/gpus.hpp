#pragma once

#include <map>

#include "sandbox/container.hpp"

namespace slipway::sandbox {

// What a container needs of the host in order to use its GPUs.
struct GpuAccess {
  // NVIDIA's own images look here, and it is no directory of any distribution.
  static constexpr const char* kLibraries = "/usr/local/nvidia/lib64";

  std::map<RootPath, fs::path> files;  // devices, libraries and programs, by their place inside
  std::vector<std::string> env;
};

// `wanted` is as Docker's --gpus: "all", a count, or "device=" with numbers, UUIDs or CDI names. The host's
// CDI specifications decide where it has some, though their hooks are not run. Else the devices and the
// driver are looked for.
GpuAccess find_gpus(const std::string& wanted);

}  // namespace slipway::sandbox
