// Writes the Dockerfile stages that compile one component, which is a project in a stack (the TOML
// description of an image). The steps run the build scripts in kit/, and install the exact versions ("pins")
// from the lock file. source.cpp writes the stages that fetch the component's source.
//
// The build stage installs the component's tools before it copies the source.
// An edit to the source then leaves the installs cached.
//
// The probe stage repeats the steps of the build stage that need no compiled component. Equal steps have one
// cache key, so each of those steps runs once.

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "base/text.hpp"
#include "stack/python/environments.hpp"
#include "stack/render/stages.hpp"
#include "stack/render/step_writer.hpp"
#include "stack/spelling.hpp"

namespace slipway::stack {
namespace {

class ComponentWriter {
 public:
  ComponentWriter(RenderContext& context, const Component& component)
      : context_(context),
        stack_(context.stack),
        lock_(context.lock),
        out_(context.out),
        steps_(context),
        component_(component),
        name_(component.name),
        dependencies_(context.stack.dependencies_of(component)) {}

  void write() {
    out_.set_place(component_.place);
    const std::string start_stage = write_dependencies_stage();
    write_source_stages(context_, component_);

    const Strings conda_tools = own_conda_tools();
    if (!conda_tools.empty()) {
      write_conda_stage(context_, conda_tools_stage(), environment_of(component_),
                        {.prefix = kit::kCondaToolsDirectory, .specifications = conda_tools});
    }

    begin_build_stage(start_stage);
    install_tools();
    // The probe patches the source too, and that step is shared only if it comes before the dependencies.
    const bool has_patches = !component_.patches.empty();
    if (has_patches) write_source_steps(context_, component_);
    for (const Component* dependency : dependencies_) steps_.install_results(*dependency);
    if (!has_patches) write_source_steps(context_, component_);
    compile();

    out_.begin_stage({.name = results_stage_of(component_), .from = "scratch"});
    out_.copy_from_stage(build_stage(), fmt::format("{}/", kit::kResultsDirectory), "/",
                         "keep the results of " + name_);
  }

  void write_probe() {
    out_.set_place(component_.place);
    out_.begin_stage({.name = probe_stage_of(component_), .from = write_dependencies_stage()});
    install_tools();
    write_source_steps(context_, component_);
    set_compile_variables();

    kit::Probe probe{.lacks_dependencies = std::ranges::any_of(dependencies_, &Component::is_built)};
    if (stack_.toolkit.is_version_stated) probe.toolkit_version = stack_.toolkit.version;
    probe.question = back_end_question(probe);
    steps_.run({.id = "probe " + name_, .title = "try the tools of " + name_}, kit::probe(component_, probe));
  }

 private:
  // The back end's answers can be relied on only if the probe calls the back end just as the compile will.
  kit::BackEndQuestion back_end_question(const kit::Probe& probe) const {
    const LockedComponent* locked = find_entry(lock_.components, name_);
    const bool has_own_script = !trim(component_.build).empty();
    const bool builds_wheel = !has_own_script || trim(component_.build) == "build_wheel" ||
                              component_.build.find(R"(build_wheel . "$@")") != std::string::npos ||
                              component_.build.find(R"(build_project "$@")") != std::string::npos;
    if (locked == nullptr || locked->project.kind != "python" || !builds_wheel)
      return kit::BackEndQuestion::None;

    const bool differs_from_compile =
        has_own_script || !trim(component_.prepare).empty() || probe.lacks_dependencies;
    if (!component_.metadata) return kit::BackEndQuestion::None;
    return differs_from_compile ? kit::BackEndQuestion::Requirements : kit::BackEndQuestion::Metadata;
  }

  std::string build_stage() const { return "build." + name_; }
  std::string conda_tools_stage() const { return "tools." + name_; }

  // Returns the stage that the build starts from: the toolchain, with the packages of the component's
  // dependencies. Components with the same dependencies share the stage.
  std::string write_dependencies_stage() {
    const std::string environment = dependency_environment_of(stack_, component_);
    if (environment.empty()) return kToolchainStage;
    std::string stage = replace_all(environment, " ", ".");
    if (context_.shared_stages.contains(stage)) return stage;
    context_.shared_stages.insert(stage);

    out_.begin_stage({.name = stage, .from = kToolchainStage});
    Strings system_packages;
    for (const Component* dependency : dependencies_) append(system_packages, dependency->run.system);
    steps_.install_system_packages("dependencies", system_packages);
    steps_.install_python_packages(
        {.environment = environment, .request = resolve_request_for(stack_, dependencies_)});
    for (const Component* dependency : dependencies_) out_.set_env(dependency->image_env);
    return stage;
  }

  Strings own_conda_tools() const {
    return available_conda_tools(lock_, environment_of(component_), conda_tools_of(stack_, component_));
  }

  void begin_build_stage(const std::string& start_stage) {
    std::string summary = name_ + ": " + component_.source.str();
    if (!component_.gpus.empty()) summary += ", for " + join(names_of(component_.gpus), ", ");
    out_.begin_stage({.name = build_stage(), .from = start_stage, .comment = summary});
    if (!lock_.components.contains(name_)) {
      out_.comment("not locked: the source of " + name_ + ", and the tools that it asks for");
    }
  }

  void install_tools() {
    Strings system_packages = component_.tools.system;
    append(system_packages, compiler_packages_of(component_));
    steps_.install_system_packages("tools", system_packages);

    PythonInstall install{.environment = environment_of(component_),
                          .request = resolve_request_for(stack_, component_, lock_)};
    // The stage that the build starts from has already installed the dependencies' packages.
    if (const Environment* installed =
            find_entry(lock_.python, dependency_environment_of(stack_, component_))) {
      install.skipped_pins = installed->pins;
    }
    steps_.install_python_packages(install);
    if (!own_conda_tools().empty()) copy_conda_tools();
  }

  void copy_conda_tools() {
    out_.copy_from_stage(conda_tools_stage(), kit::conda_result_of(kit::kCondaToolsDirectory),
                         kit::kCondaToolsDirectory, "copy the tools of " + name_);
    out_.prepend_to_env("PATH", fmt::format("{}/bin", kit::kCondaToolsDirectory));
  }

  // Returns the frameworks (torch and jaxlib) that the stack provides, but that this component is not
  // built against. The base may hold an older version of such a framework, which must not be recorded
  // for the wheel.
  Strings unused_frameworks() const {
    Strings frameworks;
    for (const std::string_view framework : kit::kLinkedFrameworks) {
      const auto provides_framework = [&](const Component& component) {
        return std::ranges::count(component.provides, framework) > 0;
      };
      const bool is_in_stack = std::ranges::any_of(stack_.components, provides_framework);
      const bool is_dependency = std::ranges::any_of(
          dependencies_, [&](const Component* dependency) { return provides_framework(*dependency); });
      if (is_in_stack && !is_dependency) frameworks.emplace_back(framework);
    }
    return frameworks;
  }

  // A lock entry of Slipway 0.1.0 has no survey, and its component is compiled as in that release.
  bool is_of_first_release() const {
    const LockedComponent* locked = find_entry(lock_.components, name_);
    const bool can_be_surveyed =
        component_.source.kind != Source::Kind::InBase && component_.source.kind != Source::Kind::AptSource;
    return locked != nullptr && can_be_surveyed && !locked->survey.is_done;
  }

  bool infers_build() const { return !component_.has_builtin_recipe && !is_of_first_release(); }

  // The build also sees the files that git ignores, but gets no nvcc for such files.
  bool may_have_kernels() const {
    const LockedComponent* locked = find_entry(lock_.components, name_);
    if (locked == nullptr || !locked->survey.is_done) return true;
    return locked->survey.uses_cuda || component_.gpus.front().vendor != gpu::Vendor::Nvidia;
  }

  kit::CompileSettings compile_settings() const {
    kit::CompileSettings settings{
        .compiler = component_.compiler,
        .not_against = unused_frameworks(),
        .editable = component_.editable,
        .expected_files = component_.expect,
        .cpu = stack_.cpu.empty() && is_of_first_release() ? "native" : stack_.cpu,
        .has_no_recipe = infers_build(),
        .is_local_source = component_.editable && component_.source.kind == Source::Kind::Path};
    if (!component_.gpus.empty()) {
      settings.vendor = gpu::toolkit_name(component_.gpus[0].vendor);
      settings.gpus = names_of(component_.gpus);
      settings.own_targets = component_.own_targets;
      settings.check_gpu_code =
          component_.check_gpu_code.value_or(infers_build() && !component_.jit && may_have_kernels());
      // A built-in recipe says own_targets if its project has a list for each file.
      settings.has_one_target_list = !infers_build();
    }
    return settings;
  }

  void set_compile_variables() {
    // The component's own variables come last, so they override the generated variables.
    Variables env = gpu_variables(component_);
    for (const auto& [name, value] : compile_settings().variables()) env[name] = value;
    for (const auto& [name, value] : component_.env) env[name] = value;
    out_.set_env(env);
  }

  void compile() {
    set_compile_variables();
    // The value goes into a "# slipway:" comment of the Dockerfile, so a change of job_memory leaves the
    // compile cached.
    constexpr uint64_t kMegabyte = 1'000'000;
    out_.hint(fmt::format("job-memory {}MB", component_.job_memory / kMegabyte));
    out_.hint("spread");
    steps_.run({.id = "compile " + name_, .title = "compile " + name_}, kit::compile(component_));
  }

  RenderContext& context_;
  const Stack& stack_;
  const Lock& lock_;
  DockerfileWriter& out_;
  StepWriter steps_;
  const Component& component_;
  const std::string& name_;
  // The components that this component is built against, directly or indirectly.
  const std::vector<const Component*> dependencies_;
};

}  // namespace

Strings compiler_packages_of(const Component& component) {
  const auto [family, version] = cut(component.compiler, '-');
  if (family == "clang") return {"apt:" + component.compiler + "?", "dnf:clang?"};
  if (family == "gcc" && version) {
    return {"apt:g++-" + *version + "?", "dnf:gcc-toolset-" + *version + "-gcc-c++?"};
  }
  return {};
}

void write_component_stages(RenderContext& context, const Component& component) {
  ComponentWriter(context, component).write();
}

void write_probe_stage(RenderContext& context, const Component& component) {
  ComponentWriter(context, component).write_probe();
}

}  // namespace slipway::stack
