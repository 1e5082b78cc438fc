#pragma once

// `slipway test`: tries an image on this host's GPUs.

#include <string>

#include "audit/gpu_test/gpu_test.hpp"

namespace slipway::driver {

struct GpuTestRequest {
  std::string gpus = "all";  // as Docker's --gpus
  audit::PtxModules ptx = audit::PtxModules::FirstOfEachFile;
};

// Both functions throw a host error if there is no such GPU.

// Runs the image's GPU smoke tests in containers, and has the driver load the image's GPU code.
audit::GpuTestReport test_image(const std::string& name, const GpuTestRequest& request);
// A directory has no smoke tests.
audit::GpuTestReport test_directory(const fs::path& directory, const GpuTestRequest& request);

}  // namespace slipway::driver
