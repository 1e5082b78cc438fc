// Finds the Arm-only products among the GPUs that a user has named.

#include "gpu/arm_products.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace slipway::gpu {
namespace {

// The Grace superchips, and the Jetson boards.
constexpr auto kArmOnlyProducts =
    std::to_array<std::string_view>({"gh200", "gb200", "gb300", "gb10", "dgxspark", "orin", "thor"});

}  // namespace

std::vector<std::string> arm_only_products(std::string_view gpu_list) {
  std::string list = replace_all(replace_all(lower(gpu_list), "-", ""), "_", "");
  std::ranges::replace_if(
      list, [](char c) { return c < '0' || c == ';'; }, ' ');

  std::vector<std::string> products;
  for (const std::string& word : split(list, ' ')) {
    if (std::ranges::count(kArmOnlyProducts, word) > 0) products.push_back(word);
  }
  return products;
}

Warning arm_only_warning(const std::vector<std::string>& products) {
  return {.message = "this image is for x86, but every machine with " + join(products, " or ") +
                     " has an Arm processor",
          .remedy =
              "build on an arm64 host as well, and join the images with slipway index create; for a stack, "
              "run slipway lock --platform linux/arm64 first",
          .rule = "ArmOnlyGpu"};
}

}  // namespace slipway::gpu
