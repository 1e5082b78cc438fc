// Writes the Dockerfile steps and variables with which nvcc or hipcc, PyTorch's extension builder and pip
// compile GPU code inside a devel image, on a machine with no GPU.

#include "stack/render/devel.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "stack/python/environments.hpp"
#include "stack/spelling.hpp"

namespace slipway::stack {
namespace {

constexpr const char* kUsualCudaHome = "/usr/local/cuda";
// For a supplied toolkit, if the base has CUDA's libraries at the usual path.
constexpr const char* kSecondCudaHome = "/usr/local/cuda-devel";

}  // namespace

kit::DevelToolkit DevelWriter::toolkit() const {
  const std::vector<gpu::Target>& gpus = context_.stack.gpus;
  if (gpus.empty()) return kit::DevelToolkit::None;
  if (gpus.front().vendor == gpu::Vendor::Amd) return kit::DevelToolkit::Rocm;
  if (!image_.cuda_conda_packages.empty()) return kit::DevelToolkit::CudaFromCondaForge;
  if (!image_.cuda_wheels.empty()) return kit::DevelToolkit::CudaWheels;
  return kit::DevelToolkit::InstalledCuda;
}

Strings DevelWriter::conda_tools() const {
  return available_conda_tools(context_.lock, toolkit_environment_of(image_),
                               conda_tools_of(context_.stack, image_));
}

void DevelWriter::write_conda_tools_stage() {
  if (conda_tools().empty() || !context_.shared_stages.insert(conda_tools_stage()).second) return;
  write_conda_stage(context_, conda_tools_stage(), toolkit_environment_of(image_),
                    {.prefix = kit::kCondaToolsDirectory, .specifications = conda_tools()});
}

void DevelWriter::install_tools() {
  const Stack& stack = context_.stack;
  Strings compilers;
  for (const Component* component : stack.components_of(image_)) {
    if (component->is_built()) append(compilers, compiler_packages_of(*component));
  }
  steps_.install_system_packages("components' compilers", compilers);

  PythonInstall install{.environment = toolkit_environment_of(image_),
                        .request = toolkit_request_for(stack, image_, context_.lock)};
  // The lock may list other files for the same version of a package, so the names decide what is installed.
  const Environment* toolkit_pins = find_entry(context_.lock.python, install.environment);
  const Environment* image_pins = find_entry(context_.lock.python, environment_of(image_));
  if (toolkit_pins != nullptr && image_pins != nullptr) {
    for (const PinnedPackage& pin : toolkit_pins->pins) {
      if (image_pins->find(pin.name) != nullptr) install.skipped_pins.push_back(pin);
    }
  }
  steps_.install_python_packages(install);

  if (conda_tools().empty()) return;
  context_.out.copy_from_stage(conda_tools_stage(), kit::conda_result_of(kit::kCondaToolsDirectory),
                               kit::kCondaToolsDirectory, "copy the tools from conda-forge");
  // The tools may include a Python, which must not hide the stack's Python.
  std::string directories = fmt::format("{}/bin", kit::kCondaToolsDirectory);
  if (!stack.python.version.empty())
    directories = fmt::format("{}/bin:{}", kit::kPythonDirectory, directories);
  context_.out.prepend_to_env("PATH", directories);
}

// The image's own value wins. The base's value counts only for the base's own toolkit.
void DevelWriter::set_toolkit_path(const std::string& variable, const std::string& default_path) {
  const bool is_supplied = !image_.cuda_wheels.empty() || !image_.cuda_conda_packages.empty();
  if (const std::string* path = find_entry(image_.env, variable)) {
    context_.out.set_env({{variable, *path}});
  } else if (is_supplied) {
    context_.out.set_env({{variable, default_path}});
  } else {
    context_.out.instruction(fmt::format(R"(ENV {0}="${{{0}:-{1}}}")", variable, default_path));
  }
}

void DevelWriter::set_cuda_variables() {
  const LockedBase* base = find_entry(context_.lock.bases, context_.stack.base.image);
  const bool is_installed = toolkit() == kit::DevelToolkit::InstalledCuda;
  const bool is_usual_path_taken = !is_installed && base != nullptr && !base->cuda.empty();
  set_toolkit_path("CUDA_HOME", is_usual_path_taken ? kSecondCudaHome : kUsualCudaHome);

  DockerfileWriter& out = context_.out;
  if (toolkit() == kit::DevelToolkit::CudaWheels) {
    // The base may have another nvcc.
    out.instruction(R"(ENV PATH="${CUDA_HOME}/bin:${PATH}")");
  } else {
    out.instruction(R"(ENV PATH="${PATH}:${CUDA_HOME}/bin")");
  }
  out.instruction(R"(ENV CUDA_PATH="${CUDA_HOME}" CUDAToolkit_ROOT="${CUDA_HOME}")");
  // The linker takes the driver's stub from there. The loader must never find that stub.
  out.instruction(
      R"(ENV LIBRARY_PATH="${LIBRARY_PATH:-}${LIBRARY_PATH:+:}${CUDA_HOME}/lib64:${CUDA_HOME}/lib64/stubs")");
}

void DevelWriter::set_rocm_variables() {
  set_toolkit_path("ROCM_PATH", "/opt/rocm");
  DockerfileWriter& out = context_.out;
  out.instruction(R"(ENV ROCM_HOME="${ROCM_PATH}" PATH="${PATH}:${ROCM_PATH}/bin")");
  out.instruction(R"(ENV CMAKE_PREFIX_PATH="${CMAKE_PREFIX_PATH:-}${CMAKE_PREFIX_PATH:+:}${ROCM_PATH}")");
}

void DevelWriter::lay_out_toolkit() {
  const std::vector<gpu::Target>& gpus = context_.stack.gpus;
  Variables examples;
  if (toolkit() == kit::DevelToolkit::Rocm) {
    set_rocm_variables();
    // hipcc takes these targets if a call names none.
    examples["HCC_AMDGPU_TARGET"] = "gfx90a,gfx942";
  } else if (toolkit() != kit::DevelToolkit::None) {
    set_cuda_variables();
  }
  steps_.run({.id = "devel-toolkit", .title = "set up the toolkit"},
             kit::lay_out_toolkit(toolkit(), names_of(gpus)));

  Variables variables = gpu_variables(gpus, examples);
  // Without this variable, many projects leave their kernels out if they see no GPU.
  if (!gpus.empty()) variables["FORCE_CUDA"] = "1";
  context_.out.set_env(variables);
}

// Owning the directories is enough to add and to replace packages, and copies no file into a new layer.
void DevelWriter::open_python_to(const std::string& user) {
  const std::string name = cut(user, ':').before;
  const bool is_root = name.empty() || name == "root" || name == "0";
  // Raw lines come after this step, so a user that they add is still unknown.
  if (is_root || context_.stack.python.version.empty() || may_add_users(image_.dockerfile)) return;

  const std::string script =
      fmt::format("find {}/ -type d -exec chown -- {} {{}} +", kit::kPythonDirectory, shell_quote(name));
  steps_.run({.id = "devel-python", .title = "let " + name + " install Python packages"},
             kit::run_script(script));
}

void DevelWriter::try_compilers() {
  Strings gpu_compiler;
  if (toolkit() == kit::DevelToolkit::Rocm) {
    gpu_compiler = {"hipcc"};
  } else if (toolkit() != kit::DevelToolkit::None) {
    gpu_compiler = {"nvcc", "-arch=" + context_.stack.gpus.front().name()};
  }
  steps_.run({.id = "devel-test", .title = "try the compilers"}, kit::try_toolkit(gpu_compiler));
}

}  // namespace slipway::stack
