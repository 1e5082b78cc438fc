// Assembles the whole Dockerfile for a stack (the TOML description of an image) and its lock file. The stages
// come in this order: the build scripts of kit/, the base and the compilers, the builds of the components
// (the projects to compile), and the images.

#include "stack/render/render.hpp"

#include <utility>

#include "stack/render/stages.hpp"

namespace slipway::stack {
namespace {

// The target "wheels" holds the wheels of the built components that the stack file lists.
Image wheels_target_of(const Stack& stack) {
  Strings components;
  for (const Component& component : stack.components) {
    if (component.is_built() && !component.is_wheelless_dependency) components.push_back(component.name);
  }
  return {.name = "wheels", .place = stack.base.place, .wheels = components};
}

void write_all_targets(RenderContext& context, Preflight preflight) {
  const Stack& stack = context.stack;
  write_image_stages(context, wheels_target_of(stack));
  for (size_t i = 1; i < stack.images.size(); ++i) write_image_stages(context, stack.images[i]);

  // A builder's default target is the last stage, so the main image comes after its variants.
  // If further stages follow the image, an alias of the image follows those stages.
  const Image& main_image = stack.images[0];
  write_image_stages(context, main_image);
  if (preflight == Preflight::Include) {
    std::vector<Image> targets = stack.images;
    targets.push_back(wheels_target_of(stack));
    write_preflight_stages(context, targets);
  }
  if (context.out.has_test_stage(main_image.name) || preflight == Preflight::Include) {
    context.out.begin_stage({.name = "stack.default",
                             .from = main_image.name,
                             .comment = "The last stage is built unless --target names another"});
  }
}

}  // namespace

Rendered render(const Stack& stack, const Lock& lock, Preflight preflight, KitScripts kit) {
  RenderContext context{.stack = stack, .lock = lock, .kit_stages = KitStages(stack.base.place)};
  write_foundation_stages(context);
  for (const Component& component : stack.components) {
    if (component.is_built()) write_component_stages(context, component);
  }
  write_all_targets(context, preflight);

  // Only now is it known which scripts the steps mount. The stages that hold the scripts must come first.
  DockerfileWriter dockerfile;
  const std::string origin = "Rendered by Slipway from " + stack.file.filename().string();
  if (kit == KitScripts::Omit) {
    dockerfile.comment(origin + ", for reading. It lacks the stages kit.*, and so does not build.");
  } else {
    dockerfile.comment(origin + ". Build it with that file's directory as the context.");
    dockerfile.comment(
        "The stages kit.* hold the scripts that steps mount. The stack itself begins at stack.base.");
    dockerfile.add_stages(std::move(context.kit_stages).finish());
  }
  dockerfile.add_stages(std::move(context.out).finish());
  return std::move(dockerfile).finish();
}

}  // namespace slipway::stack
