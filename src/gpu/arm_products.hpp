#pragma once

// The GPUs that are sold only together with an Arm processor, such as GH200, and so never run an x86 image.

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace slipway::gpu {

// Those of the products in a list of GPUs such as "h100,gh200".
std::vector<std::string> arm_only_products(std::string_view gpu_list);

// For an image for x86 that is meant for `products`, which must not be empty.
Warning arm_only_warning(const std::vector<std::string>& products);

}  // namespace slipway::gpu
