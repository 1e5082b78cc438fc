// Writes the stages of a preflight: all the work for a target that can fail, and that needs no compile.
// A build runs these stages first, so that a fault shows before hours of compiling.
//
//   probe.C             the tools and the patched source of the component C, and a trial of its compilers
//   probes.T            the answers of the probes, in a directory for each component of the target T
//   packages.T          the image's system and Python packages, checked against the probes' answers
//   file.T.N            one of the image's files
//   preflight.T         needs all of those stages, and holds what the lock lacks
//
// Stages that do not need each other go on after a failure, so one run reports the faults of all of them.
// The image's own stage repeats the steps of packages.T, and finds those steps cached.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "stack/render/render.hpp"
#include "stack/render/stages.hpp"
#include "stack/render/step_writer.hpp"

namespace slipway::stack {
namespace {

class PreflightWriter {
 public:
  PreflightWriter(RenderContext& context, const Image& target)
      : context_(context), stack_(context.stack), out_(context.out), target_(target) {}

  void write() {
    write_probes_stage();
    const bool checks_python = !target_.wheels && target_.install && !stack_.python.version.empty();
    if (!target_.wheels) {
      write_file_stages();
      write_packages_stage(checks_python);
    }

    out_.set_place(target_.place);
    out_.begin_stage({.name = stage("preflight"), .from = "scratch", .is_internal = true});
    out_.copy_from_stage(stage("probes"), "/", kPreflightProbes, "collect the answers");
    for (const std::string& other : awaited_stages_) out_.wait_for_stage(other);
    if (checks_python)
      out_.copy_from_stage(stage("packages"), kit::kLateRequirementsList, kit::kLateRequirementsList,
                           "collect the late requirements");
    out_.note_preflight_stage(target_.name, stage("preflight"));
  }

 private:
  std::string stage(const std::string& kind) const { return kind + "." + target_.name; }

  void write_probes_stage() {
    std::vector<const Component*> components;
    for (const Component* component : stack_.components_of(target_)) {
      append(components, stack_.dependencies_of(*component));
      append(components, {component});
    }

    out_.set_place(target_.place);
    out_.begin_stage({.name = stage("probes"), .from = "scratch", .is_internal = true});
    for (const Component* component : components) {
      if (!component->is_built()) continue;
      // A component that the image leaves out gives no metadata to the image's check.
      const char* files = target_.without.contains(component->name) ? "build-req*" : "";
      out_.copy_from_stage(probe_stage_of(*component), fmt::format("{}/{}", kit::kResultsDirectory, files),
                           "/" + component->name + "/", "collect the answers of " + component->name);
    }
  }

  void write_file_stages() {
    for (size_t i = 0; i < target_.files.size(); ++i) {
      if (target_.files[i].kind == ImageFile::Kind::Text) continue;
      awaited_stages_.push_back(fmt::format("{}.{}", stage("file"), i + 1));
      out_.set_place(target_.files[i].place);
      out_.begin_stage({.name = awaited_stages_.back(), .from = "scratch"});
      write_image_file(context_, target_.files[i], {});
    }
  }

  void write_packages_stage(bool checks_python) {
    awaited_stages_.push_back(stage("packages"));
    begin_image_packages_stage(context_, target_, stage("packages"));
    if (std::ranges::any_of(stack_.components_of(target_), &Component::is_built))
      out_.note_packages_stage(target_.name, stage("packages"));

    StepWriter steps(context_);
    steps.add_user(target_);
    for (const ImageFile& file : target_.files) {
      if (file.owner.empty() || may_add_users(target_.run)) continue;
      out_.set_place(file.place);
      // COPY --chown would take an unknown name for root.
      const std::string script = "touch /tmp/owner; chown -- " + shell_quote(file.owner) +
                                 " /tmp/owner || { echo error: the image has no user or group " +
                                 shell_quote(file.owner) + "; exit 1; }";
      steps.run({.id = "owner", .title = "look up the owner " + file.owner}, kit::run_script(script));
    }

    out_.set_place(target_.place);
    if (!checks_python) return;
    steps.run({.id = "foresee-python", .title = "check the Python packages in advance"},
              kit::foresee_python(python_expectations_for(stack_, context_.lock, target_), stage("probes")));
  }

  RenderContext& context_;
  const Stack& stack_;
  DockerfileWriter& out_;
  const Image& target_;
  Strings awaited_stages_;
};

}  // namespace

void write_preflight_stages(RenderContext& context, const std::vector<Image>& targets) {
  for (const Component& component : context.stack.components) {
    if (!component.is_built()) continue;
    write_probe_stage(context, component);
  }

  for (const Image& target : targets) PreflightWriter(context, target).write();
  for (const Component& component : context.stack.components) {
    if (!component.is_built()) continue;
    const Image results{
        .name = results_stage_of(component), .place = component.place, .wheels = Strings{component.name}};
    PreflightWriter(context, results).write();
  }
}

}  // namespace slipway::stack
