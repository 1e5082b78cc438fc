#include "stack/read/choose_gpus.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/text.hpp"
#include "stack/spelling.hpp"

namespace slipway::stack {
namespace {

bool supports(const Component& component, const gpu::Target& target) {
  return !component.targets || std::ranges::any_of(*component.targets, [&](const std::string& pattern) {
    return ::fnmatch(pattern.c_str(), target.processor.c_str(), 0) == 0;
  });
}

void keep_listed(Component& component, const TomlValue& list) {
  const std::vector<gpu::Target> some = read_gpus(list);
  if (some.empty())
    throw list.error("this leaves it no GPU")
        .remedy("remove the component, or write targets = [] if it has no GPU code");
  for (const gpu::Target& target : some) {
    if (std::ranges::count(component.gpus, target.processor, &gpu::Target::processor) > 0) continue;
    throw list.error(fmt::format("{} is not among the stack's GPUs", target.name()))
        .remedy(fmt::format(R"(list a part of {}, or write gpus = "supported")",
                            join(names_of(component.gpus), ", ")));
  }
  component.has_gap = std::erase_if(component.gpus, [&](const gpu::Target& target) {
                        return std::ranges::count(some, target.processor, &gpu::Target::processor) == 0;
                      }) > 0;
}

void refuse_unsupported(const Component& component) {
  Words supported;
  Words lacking;
  for (const gpu::Target& target : component.gpus)
    (supports(component, target) ? supported : lacking).push_back(target.processor);
  if (lacking.empty()) return;
  throw Error(Fault::Input, fmt::format("{} does not support {}: it supports {}", component.name,
                                        join(lacking, ", "), join(component.targets.value_or(Words()), ", ")))
      .at(component.place)
      .remedy(supported.empty()
                  ? "remove it, or change gpus"
                  : "declare the gap by giving it gpus = [\"" + join(supported, "\", \"") + "\"]");
}

void take_preferred_variants(Component& component) {
  for (gpu::Target& target : component.gpus) {
    for (const char* variant : {"a", "f"}) {
      if (target.variant.empty() && !target.ptx &&
          std::ranges::count(component.prefer, target.processor + variant) > 0)
        target.variant = variant;
    }
  }
}

}  // namespace

bool choose_gpus(Component& component, const TomlValue* declared, const std::vector<gpu::Target>& all) {
  component.gpus = all;
  const bool follows = declared != nullptr && declared->is_text() && lower(declared->text()) == "supported";
  if (declared != nullptr && !follows) keep_listed(component, *declared);
  if (component.targets && component.targets->empty()) component.gpus.clear();
  if (follows) {
    component.has_gap = std::erase_if(component.gpus, [&](const gpu::Target& target) {
                          return !supports(component, target);
                        }) > 0;
    if (component.has_gap && component.gpus.empty()) return false;
  }
  refuse_unsupported(component);
  take_preferred_variants(component);
  for (const auto& [name, example] : component.image_spelling)
    component.image_env[name] = spell(component.gpus, example).value_or("");
  return true;
}

}  // namespace slipway::stack
