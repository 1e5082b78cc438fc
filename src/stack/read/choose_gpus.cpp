// Narrows the GPUs of a stack (the TOML description of an image) to those that one component (a project in
// the image) is compiled for. Refuses GPUs that the component does not support, and substitutes the targets
// that the component prefers, such as sm_90a for sm_90.

#include "stack/read/choose_gpus.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/text.hpp"
#include "stack/read/values.hpp"
#include "stack/spelling.hpp"

namespace slipway::stack {
namespace {

bool supports_gpu(const Component& component, const gpu::Target& target) {
  if (!component.targets) return true;
  return std::ranges::any_of(*component.targets, [&](const std::string& pattern) {
    return ::fnmatch(pattern.c_str(), target.processor.c_str(), 0) == 0;
  });
}

// Only processors are compared, so listing "sm_90" keeps the stack's "sm_90a" or "9.0+PTX".
bool has_processor_of(const std::vector<gpu::Target>& targets, const gpu::Target& target) {
  return contains(targets, target.processor, &gpu::Target::processor);
}

void keep_listed_gpus(Component& component, const TomlValue& gpus_key) {
  const std::vector<gpu::Target> listed = read_gpus(gpus_key);
  if (listed.empty()) {
    throw gpus_key.error("this list leaves the component no GPU")
        .remedy("remove the component, or write targets = [] if the component has no GPU code");
  }
  for (const gpu::Target& target : listed) {
    if (has_processor_of(component.gpus, target)) continue;
    throw gpus_key.error(target.name() + " is not among the stack's GPUs")
        .remedy(fmt::format(R"(list some of {}, or write gpus = "supported")",
                            join(names_of(component.gpus), ", ")));
  }

  const auto is_unlisted = [&](const gpu::Target& target) { return !has_processor_of(listed, target); };
  const size_t removed_count = std::erase_if(component.gpus, is_unlisted);
  component.has_gap = removed_count > 0;
}

void keep_supported_gpus(Component& component) {
  const auto is_unsupported = [&](const gpu::Target& target) { return !supports_gpu(component, target); };
  const size_t removed_count = std::erase_if(component.gpus, is_unsupported);
  component.has_gap = removed_count > 0;
}

void refuse_unsupported_gpus(const Component& component) {
  Strings supported;
  Strings unsupported;
  for (const gpu::Target& target : component.gpus) {
    if (supports_gpu(component, target)) {
      supported.push_back(target.processor);
    } else {
      unsupported.push_back(target.processor);
    }
  }
  if (unsupported.empty()) return;

  std::string remedy = "remove the component, or change the stack's gpus";
  if (!supported.empty()) {
    remedy = "to build for fewer GPUs, give the component gpus = [\"" + join(supported, "\", \"") + "\"]";
  }
  throw Error(Fault::Input, fmt::format("{} does not support {}: it supports {}", component.name,
                                        join(unsupported, ", "), join(component.targets.value(), ", ")))
      .at(component.place)
      .remedy(remedy);
}

// NVIDIA's "a" and "f" variants of a target enable instructions of one architecture or one family.
// A target for which the user chose a variant or PTX stays as written.
void use_preferred_variants(Component& component) {
  for (gpu::Target& target : component.gpus) {
    if (!target.variant.empty() || target.ptx) continue;
    if (contains(component.prefer, target.processor + "a")) {
      target.variant = "a";
    } else if (contains(component.prefer, target.processor + "f")) {
      target.variant = "f";
    }
  }
}

}  // namespace

bool choose_gpus(Component& component, const TomlValue* gpus_key,
                 const std::vector<gpu::Target>& stack_gpus) {
  const bool wants_supported =
      gpus_key != nullptr && gpus_key->is_text() && lower(gpus_key->text()) == "supported";
  const bool has_no_gpu_code = component.targets && component.targets->empty();

  component.gpus = stack_gpus;
  if (gpus_key != nullptr && !wants_supported) keep_listed_gpus(component, *gpus_key);
  if (has_no_gpu_code) component.gpus.clear();
  if (wants_supported) {
    keep_supported_gpus(component);
    if (component.has_gap && component.gpus.empty()) return false;
  }
  refuse_unsupported_gpus(component);
  use_preferred_variants(component);

  for (const auto& [name, example] : component.image_spelling) {
    component.image_env[name] = spell_variable(name, component.gpus, example);
  }
  return true;
}

}  // namespace slipway::stack
