#include "stack/lock/scope.hpp"

namespace slipway::stack {
namespace {

Need need_of_others(const std::string& target) {
  if (target.empty()) return Need::Optional;
  const bool is_inner_stage = target.find('.') != std::string::npos;
  return is_inner_stage ? Need::Required : Need::Unneeded;
}

// The components whose results a target takes, without those that they are built against.
std::vector<const Component*> taken_by(const Stack& stack, const std::string& target) {
  std::vector<const Component*> taken;
  for (const Image& image : stack.images) {
    if (need_of(image, target) == Need::Required) append(taken, stack.components_of(image));
  }
  for (const Component& component : stack.components) {
    if (target == "out-" + component.name || (target == "wheels" && !component.is_pinned_package))
      taken.push_back(&component);
  }
  return taken;
}

}  // namespace

Need need_of(const Image& image, const std::string& target) {
  if (image.name == "image" || target == image.name || target == "test-" + image.name) return Need::Required;
  return need_of_others(target);
}

Need need_of(const Stack& stack, const Component& component, const std::string& target) {
  for (const Component* taken : taken_by(stack, target)) {
    if (taken == &component || std::ranges::count(stack.below(*taken), &component) > 0) return Need::Required;
  }
  return need_of_others(target);
}

}  // namespace slipway::stack
