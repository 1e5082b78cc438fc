#include "stack/spelling.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::stack {

Words names_of(const std::vector<gpu::Target>& targets) {
  Words names;
  for (const gpu::Target& target : targets) names.push_back(target.str());
  return names;
}

std::optional<std::string> spell(const std::vector<gpu::Target>& targets, const std::string& example) {
  const size_t gap = example.find_first_of(",; ");
  const size_t digit = example.find_first_of("0123456789");
  if (gap == std::string::npos || digit > gap) return std::nullopt;
  const std::string prefix = example.substr(0, digit);
  Words words;
  for (const gpu::Target& target : targets) {
    if (target.vendor == gpu::Vendor::Amd) {
      words.push_back(target.name());
    } else if (example.find('.') < gap) {
      words.push_back(fmt::format("{}{}.{}{}{}", prefix, target.sm() / 10, target.sm() % 10, target.variant,
                                  target.ptx ? "+PTX" : ""));
    } else {
      words.push_back(prefix + std::to_string(target.sm()) + target.variant);
    }
  }
  return join(words, example.substr(gap, 1));
}

Variables gpu_variables(const Component& component) {
  const std::vector<gpu::Target>& gpus = component.gpus;
  if (gpus.empty()) return {};
  Variables variables{{"SLIPWAY_VENDOR", gpu::toolkit_of(gpus[0].vendor)},
                      {"SLIPWAY_GPUS", join(names_of(gpus), " ")}};
  Variables examples = component.spelling;
  if (gpus[0].vendor == gpu::Vendor::Nvidia) {
    examples.emplace("TORCH_CUDA_ARCH_LIST", "8.0;9.0");
    Words for_cmake;
    for (const gpu::Target& target : gpus)
      for_cmake.push_back(target.name().substr(3) + (target.ptx ? "" : "-real"));
    variables["CUDAARCHS"] = join(for_cmake, ";");
  } else {
    for (const char* name : {"PYTORCH_ROCM_ARCH", "GPU_ARCHS", "GPU_TARGETS", "AMDGPU_TARGETS"})
      examples.emplace(name, "gfx90a;gfx942");
  }
  for (const auto& [name, example] : examples) variables[name] = spell(gpus, example).value_or("");
  if (component.own_targets) variables["SLIPWAY_OWN_TARGETS"] = "1";
  return variables;
}

}  // namespace slipway::stack
