// Decides whether a build target needs a given image or component (a project that is built for an image). The
// answer says whether a failure to lock the versions of that part must end the command.

#include "stack/lock/relevance.hpp"

#include <vector>

namespace slipway::stack {
namespace {

// The relevance of a part that neither the target nor the main image is known to use.
Relevance relevance_of_other_parts(const std::string& target) {
  if (target.empty()) return Relevance::Optional;

  // The renderer's internal stages, such as build.vllm, have a dot in their names.
  // Which parts such a stage uses is not worked out here, so all parts are locked.
  const bool is_internal_stage = target.find('.') != std::string::npos;
  if (is_internal_stage) return Relevance::Required;
  return Relevance::Unneeded;
}

// The components whose results go into the target or into the main image, without their build dependencies.
std::vector<const Component*> components_used_directly(const Stack& stack, const std::string& target) {
  std::vector<const Component*> used;
  for (const Image& image : stack.images) {
    if (relevance_of(image, target) == Relevance::Required) append(used, stack.components_of(image));
  }

  for (const Component& component : stack.components) {
    const bool is_in_all_wheels = target == "wheels" && !component.is_wheelless_dependency;
    if (is_in_all_wheels || target == "out-" + component.name) used.push_back(&component);
  }
  return used;
}

}  // namespace

Relevance relevance_of(const Image& image, const std::string& target) {
  const bool is_target = target == image.name || target == "test-" + image.name;
  if (is_target || image.name == kMainImageName) return Relevance::Required;
  return relevance_of_other_parts(target);
}

Relevance relevance_of(const Stack& stack, const Component& component, const std::string& target) {
  for (const Component* used : components_used_directly(stack, target)) {
    if (used == &component || contains(stack.dependencies_of(*used), &component)) return Relevance::Required;
  }
  return relevance_of_other_parts(target);
}

}  // namespace slipway::stack
