// Writes the Dockerfile stages that run the smoke tests of one image. The stages start from the image, and
// leave nothing in the image.

#include <algorithm>

#include "base/text.hpp"
#include "stack/render/devel.hpp"
#include "stack/render/stages.hpp"
#include "stack/render/step_writer.hpp"

namespace slipway::stack {
namespace {

void write_tests_of(RenderContext& context, const Component& component) {
  StepWriter steps(context);
  context.out.set_place(component.place);
  if (component.tests_imports) {
    const std::string results_stage = component.is_built() ? results_stage_of(component) : "";
    steps.run({.id = "import-test " + component.name, .title = "load " + component.name},
              kit::test_imports(component, results_stage));
  }
  if (!trim(component.smoke).empty()) {
    steps.run({.id = "smoke-test " + component.name, .title = "test " + component.name},
              kit::run_smoke_test(component.smoke));
  }
}

}  // namespace

void write_test_stages(RenderContext& context, const Image& image) {
  std::vector<const Component*> components = context.stack.components_of(image);
  std::erase_if(components, [](const Component* component) {
    return !component->tests_imports && trim(component->smoke).empty();
  });
  // Raw Dockerfile lines come after the image's last check, so the test stage checks the packages again.
  const bool has_raw_lines = !image.dockerfile.empty();
  const bool has_tests = !components.empty() || !image.smoke.empty() || has_raw_lines || image.toolkit;
  if (!image.install || !has_tests) return;

  // The main stage tests the first component. Each other component has a stage that runs beside the main
  // stage.
  DockerfileWriter& out = context.out;
  Strings other_stages;
  for (size_t i = 1; i < components.size(); ++i) {
    other_stages.push_back("test." + image.name + "." + components[i]->name);
    out.set_place(components[i]->place);
    out.begin_stage({.name = other_stages.back(), .from = image.name});
    write_tests_of(context, *components[i]);
  }

  out.set_place(image.place);
  out.note_test_stage(image.name);
  out.begin_stage({.name = "test-" + image.name,
                   .from = image.name,
                   .comment = "Smoke tests, which leave nothing in the image"});
  StepWriter steps(context);
  if (image.toolkit) DevelWriter(context, image, steps).try_compilers();
  if (!components.empty()) write_tests_of(context, *components.front());
  out.set_place(image.place);
  for (const std::string& stage : other_stages) out.wait_for_stage(stage);

  for (const Script& script : image.smoke) {
    out.set_place(script.place);
    steps.run(name_of_user_script("test", script.text), kit::run_smoke_test(script.text));
  }
  out.set_place(image.place);
  if (has_raw_lines) check_python_packages(context, image, steps, kit::LateRequirements::Refuse);
}

}  // namespace slipway::stack
