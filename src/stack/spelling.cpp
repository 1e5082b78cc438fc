// Formats a list of GPU targets in the way that a build system expects (its "spelling"), such as "8.0;9.0" or
// "80-real;90-real", and fills the environment variables that pass the list to a build.

#include "stack/spelling.hpp"

#include <fmt/core.h>

#include <string_view>

#include "base/text.hpp"

namespace slipway::stack {
namespace {

constexpr const char* kTorchVariable = "TORCH_CUDA_ARCH_LIST";

// The format that an example such as "sm_80 sm_90" shows.
struct TargetListFormat {
  std::string prefix;  // the text before the number of an NVIDIA target
  std::string separator;
  bool is_dotted = false;  // "8.0", as opposed to "80"
};

std::optional<TargetListFormat> parse_target_list_example(const std::string& example) {
  const size_t separator = example.find_first_of(",; ");
  const size_t first_digit = example.find_first_of("0123456789");
  if (separator == std::string::npos || first_digit > separator) return std::nullopt;
  return TargetListFormat{.prefix = example.substr(0, first_digit),
                          .separator = example.substr(separator, 1),
                          .is_dotted = example.find('.') < separator};
}

std::string spell_target(const gpu::Target& target, const TargetListFormat& format) {
  if (target.vendor == gpu::Vendor::Amd) return target.name();
  if (!format.is_dotted) return format.prefix + std::to_string(target.sm()) + target.variant;

  // The dotted format is PyTorch's, and is the only format that can ask for PTX.
  const int major = target.sm() / 10;
  const int minor = target.sm() % 10;
  std::string text = fmt::format("{}{}.{}{}", format.prefix, major, minor, target.variant);
  if (target.ptx) text += "+PTX";
  return text;
}

// In CMake's CUDAARCHS, "90-real" asks for machine code only, and a plain "90" also asks for PTX.
std::string cmake_cuda_architectures(const std::vector<gpu::Target>& targets) {
  constexpr std::string_view kNvidiaPrefix = "sm_";
  Strings architectures;
  for (const gpu::Target& target : targets) {
    std::string architecture = target.name().substr(kNvidiaPrefix.size());
    if (!target.ptx) architecture += "-real";
    architectures.push_back(architecture);
  }
  return join(architectures, ";");
}

// The well-known variables that every build gets, each with an example of its format.
Variables standard_spellings(gpu::Vendor vendor) {
  if (vendor == gpu::Vendor::Nvidia) return {{kTorchVariable, "8.0;9.0"}};

  const std::string example = "gfx90a;gfx942";
  return {{"PYTORCH_ROCM_ARCH", example},
          {"GPU_ARCHS", example},
          {"GPU_TARGETS", example},
          {"AMDGPU_TARGETS", example}};
}

}  // namespace

std::optional<std::string> spell_targets(const std::vector<gpu::Target>& targets,
                                         const std::string& example) {
  const std::optional<TargetListFormat> format = parse_target_list_example(example);
  if (!format) return std::nullopt;

  Strings spelled;
  for (const gpu::Target& target : targets) append(spelled, {spell_target(target, *format)});
  return join(spelled, format->separator);
}

std::string spell_variable(const std::string& name, std::vector<gpu::Target> targets,
                           const std::string& example) {
  // PyTorch's extension builder refuses 10.0f. Plain 10.0 serves the same GPUs, and kit/compile/shim.sh gives
  // nvcc the family target all the same.
  for (gpu::Target& target : targets) {
    if (name == kTorchVariable && target.variant == "f") target.variant.clear();
  }
  return spell_targets(targets, example).value_or("");
}

Variables gpu_variables(const Component& component) {
  return gpu_variables(component.gpus, component.spelling);
}

Variables gpu_variables(const std::vector<gpu::Target>& targets, Variables examples) {
  if (targets.empty()) return {};
  const gpu::Vendor vendor = targets.front().vendor;

  Variables variables;
  if (vendor == gpu::Vendor::Nvidia) variables["CUDAARCHS"] = cmake_cuda_architectures(targets);

  // merge() keeps existing keys, so a component can choose another format for a standard variable.
  examples.merge(standard_spellings(vendor));
  for (const auto& [name, example] : examples) variables[name] = spell_variable(name, targets, example);

  return variables;
}

Strings names_of(const std::vector<gpu::Target>& targets) {
  Strings names;
  for (const gpu::Target& target : targets) names.push_back(target.str());
  return names;
}

}  // namespace slipway::stack
