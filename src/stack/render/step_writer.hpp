#pragma once

// Writes the RUN steps of a generated Dockerfile that call Slipway's build scripts in kit/ (see docs/kit.md).
// Steps that several kinds of stage need, such as package installs, each have a function here.

#include <string>
#include <utility>
#include <vector>

#include "stack/python/resolve_request.hpp"
#include "stack/render/package_stages.hpp"
#include "stack/render/stages.hpp"

namespace slipway::stack {

// Settings that apply to all steps of a stage. The defaults suit stages outside the final image.
struct StepOptions {
  Strings writable_directories;  // group 0 may write what the steps put in these directories
  bool is_for_image = false;     // Python packages get bytecode, and small packages are installed in groups
  std::string python_stage = kSystemStage;  // the stage from which the current stage has its Python
  bool keep_wheels = false;                 // built wheels are copied into the image, and are not installed
};

// A set of Python packages to install.
struct PythonInstall {
  std::string environment;                  // the name of the lock's entry
  ResolveRequest request;                   // resolved by the step, if the lock lacks the entry
  std::vector<PinnedPackage> skipped_pins;  // the entry's packages that other steps install
  std::string files_stage;                  // a stage with more requirements files; may be empty
};

// Each function adds steps to the current stage. A function that has nothing to install adds no step.
class StepWriter {
 public:
  explicit StepWriter(RenderContext& context, StepOptions options = {})
      : context_(context), options_(std::move(options)) {}

  // Like write_kit_step(), with the stage's options.
  void run(const StepName& name, kit::Call call);

  // `purpose` goes into the step's id, to distinguish the step from the stage's other package installs.
  void install_system_packages(const std::string& purpose, const Strings& packages,
                               kit::IfInstalled if_installed = kit::IfInstalled::Keep);
  // Installs system packages of the CUDA or ROCm toolkit.
  void install_toolkit(const Strings& packages);
  void add_python_headers();
  void install_python_packages(const PythonInstall& install);
  // Installs the wheels, packages and files that the build of a component (a project in the image) produced.
  void install_results(const Component& component);
  // Adds the user that the image names, unless the base or one of the stack's own commands does that.
  void add_user(const Image& image);
  // Runs the user's shell scripts, each in its own step.
  void run_user_scripts(const std::vector<Script>& scripts);

 private:
  void copy_python_packages(const std::string& size, std::vector<PackageGroup> groups,
                            const Strings& protected_frameworks);
  Strings uv_arguments() const;

  RenderContext& context_;
  StepOptions options_;
};

// Writes a step that mounts the call's scripts, and runs the call.
void write_kit_step(KitStages& kit_stages, DockerfileWriter& out, const StepName& name, kit::Call call);

// Writes the step that checks the Python packages of the image in the current stage.
void check_python_packages(const RenderContext& context, const Image& image, StepWriter& steps,
                           kit::LateRequirements late);

// Such a script fails if Slipway has already added a user or a group with the same name or id.
bool may_add_users(const std::vector<Script>& scripts);

// Names the step of a script that the user wrote. `verb` is "run" or "test".
// The id has the script's whole text, as the id of a RUN in a Dockerfile does. The title has the first line.
StepName name_of_user_script(const std::string& verb, const std::string& script);

}  // namespace slipway::stack
