#pragma once

// Implements `slipway run --gpus`: finds the devices and driver files that a container needs from the host.
// No NVIDIA Container Toolkit is required. The parts are in gpu_access/.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "sandbox/container.hpp"

namespace slipway::sandbox {

// What to add to a container so that the container can use the host's GPUs.
struct GpuAccess {
  // Where the driver's libraries are mounted. NVIDIA's own images search this directory, and no distribution
  // installs files there.
  static constexpr const char* kLibraries = "/usr/local/nvidia/lib64";

  // Maps a path in the container to the host's device, library or program that must be mounted there.
  std::map<RootPath, fs::path> files;
  // Environment variables, as NAME=value.
  std::vector<std::string> env;
};

using WarningCallback = std::function<void(const Warning&)>;

// `gpus_flag` has the syntax of Docker's --gpus: "all", a count, or "device=" followed by a list of indexes,
// UUIDs or CDI names.
//
// If the host has CDI specifications for the GPUs, they are followed, except that their hooks are not run.
// Otherwise the devices and the driver are searched for. Throws if the host has too few GPUs.
// `warn` hears of each CDI specification that cannot be used.
GpuAccess find_gpus(const std::string& gpus_flag, const WarningCallback& warn);

}  // namespace slipway::sandbox
