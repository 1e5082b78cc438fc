#pragma once

// A real GPU of this host, reached through the host's own driver library. Slipway does not link that library.

#include <memory>
#include <string>
#include <vector>

#include "gpu/target.hpp"

namespace slipway::gpu {

class Device {
 public:
  virtual ~Device() = default;

  // Has the driver load a module (see gpu/modules.hpp) or PTX text onto the GPU, and unloads the module
  // again. Returns the driver's name for its error, or empty text. No kernel is run.
  virtual std::string try_loading(const std::string& module) = 0;

  Target target;
  std::string product;         // such as "NVIDIA H100 80GB HBM3"
  std::string driver_version;  // such as "580.65.06"; empty if unknown
};

using Devices = std::vector<std::unique_ptr<Device>>;

// Both functions throw a host error if the library is missing, or finds no GPU.
// `visible` lists indexes or UUIDs, separated by commas. Empty text selects all GPUs.
Devices open_nvidia_devices(const std::string& visible);
Devices open_amd_devices(const std::string& visible);

}  // namespace slipway::gpu
