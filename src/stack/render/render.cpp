#include "stack/render/render.hpp"

#include "stack/render/stages.hpp"

namespace slipway::stack {

Rendered render(const Stack& stack, const Lock& lock) {
  Stages stages{stack, lock};
  stages.out.comment("Rendered by Slipway from " + stack.file.filename().string() +
                     ". Build it with that file's directory as the context.");
  write_foundation(stages);
  Words built;
  for (const Component& component : stack.components) {
    if (!component.is_built()) continue;
    write_component(stages, component);
    if (!component.is_pinned_package) built.push_back(component.name);
  }
  write_image(stages, {.name = "wheels", .place = stack.base.place, .wheels = built});
  for (size_t i = 1; i < stack.images.size(); ++i) write_image(stages, stack.images[i]);
  write_image(stages, stack.images[0]);
  if (stages.out.result().tested.contains("image"))
    stages.out.stage("image", "stack.default", "The last stage is built unless --target names another");
  return std::move(stages.out.result());
}

}  // namespace slipway::stack
