#pragma once

// The values of --slim and --slim-also.

#include <string>
#include <vector>

#include "gpu/target.hpp"

namespace slipway::driver {

struct SlimRequest {
  std::vector<gpu::Target> gpus;  // empty: the image is not slimmed
  // Shell patterns for the packages and the files that are slimmed although their licence bars changes.
  std::vector<std::string> also;
};

}  // namespace slipway::driver
