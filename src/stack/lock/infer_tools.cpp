// Infers a component's undeclared build tools: Python packages, and CUDA's compiler and libraries.

#include "stack/lock/infer_tools.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "stack/cuda_packages.hpp"
#include "stack/python/environments.hpp"

namespace slipway::stack {
namespace {

// Only well-known modules are installed by their name. Any other name may be a module of the project itself,
// and an index may serve anything under that name.
const Variables kRequirementOfModule{
    {"cffi", "cffi"},
    {"cmake", "cmake"},
    {"cython", "cython"},
    {"jinja2", "jinja2"},
    {"nanobind", "nanobind"},
    {"ninja", "ninja"},
    {"numpy", "numpy"},
    {"packaging", "packaging"},
    {"psutil", "psutil"},
    {"pybind11", "pybind11"},
    {"requests", "requests"},
    {"setuptools-rust", "setuptools-rust"},
    {"setuptools-scm", "setuptools-scm"},
    {"skbuild", "scikit-build"},
    {"toml", "toml"},
    {"torch", "torch"},
    {"tqdm", "tqdm"},
    {"yaml", "pyyaml"},
    {"pkg-resources", "setuptools<82"},  // later releases lack the module
};

bool requires_package(const Strings& requirements, const std::string& name) {
  return contains(requirements, name, required_name);
}

// A preflight asks the back end itself. These answers are known in advance, so `slipway lock` can give them
// too.
void add_tools_of_back_end(Component& component, const Stack& stack) {
  Strings& tools = component.tools.pip;
  if (component.editable && requires_package(tools, "hatchling")) append(tools, {"editables"});

  // Any other base may have these programs.
  if (stack.base.bootstrap.empty()) return;
  if (requires_package(tools, "scikit-build-core")) append(tools, {"cmake", "ninja"});
  if (requires_package(tools, "meson-python")) append(tools, {"ninja", "patchelf"});
}

const Component* find_other_provider(const Stack& stack, const Component& component,
                                     const std::string& name) {
  for (const Component* other : stack.components_of(stack.main_image())) {
    const bool has_name = normalize_python_name(other->name) == name || contains(other->provides, name);
    if (has_name && other->name != component.name) return other;
  }
  return nullptr;
}

// An extension loads only with the PyTorch that it was built against. So whatever the build requires of
// PyTorch holds for the image too.
void require_linked_torch(Component& component) {
  for (const std::string& requirement : component.tools.pip) {
    if (required_name(requirement) == "torch") append(component.run.pip, {requirement});
  }
}

// The pins of the first image that has the component. May be null.
const Environment* image_pins_for(const Component& component, const Stack& stack, const Lock& lock) {
  for (const Image& image : stack.images) {
    const Environment* pins = find_entry(lock.python, environment_of(image));
    if (pins != nullptr && !image.without.contains(component.name)) return pins;
  }
  return nullptr;
}

std::string major_and_minor_of(const std::string& version) {
  const Strings numbers = split(version + ".0", '.');
  return numbers.at(0) + "." + numbers.at(1);
}

// The CUDA version of the image's packages, such as PyTorch. Empty if no package uses CUDA.
std::string cuda_version_of(const Environment* pins) {
  if (pins == nullptr) return "";
  // A package that compiles at run time may bring a later toolkit than PyTorch's. cuDNN tells which is
  // PyTorch's.
  const PinnedPackage* older_runtime = pins->find("nvidia-cuda-runtime-cu12");
  if (older_runtime != nullptr && pins->find("nvidia-cudnn-cu12") != nullptr &&
      pins->find("nvidia-cudnn-cu13") == nullptr)
    return major_and_minor_of(older_runtime->version);

  for (const char* name :
       {"cuda-toolkit", "nvidia-cuda-runtime", "nvidia-cuda-runtime-cu12", "nvidia-cuda-runtime-cu11"}) {
    if (const PinnedPackage* pin = pins->find(name)) return major_and_minor_of(pin->version);
  }
  return "";
}

// The first release of CUDA 13 needs the oldest driver of that series. The other releases are for GPUs that
// this release cannot compile for.
std::string cuda_version_for(const std::vector<gpu::Target>& gpus) {
  const Strings candidates{"13.0", "12.8", "12.9", "13.2", "13.4"};
  for (const std::string& version : candidates) {
    const auto is_unsupported = [&](const gpu::Target& gpu) {
      return gpu::why_toolkit_cannot_compile(gpu, version).has_value();
    };
    if (std::ranges::none_of(gpus, is_unsupported)) return version;
  }
  return candidates.front();
}

// Whether the stack installs a CUDA compiler in a way of its own.
bool mentions_own_nvcc(const Component& component, const Stack& stack) {
  Strings texts;
  for (const Needs* needs : {&component.tools, &stack.build.tools}) {
    for (const Strings* packages : {&needs->system, &needs->pip, &needs->conda}) append(texts, *packages);
  }
  for (const Script& script : stack.build.run) texts.push_back(script.text);
  for (const Script& lines : stack.build.dockerfile) texts.push_back(lines.text);
  for (const auto& [name, value] : stack.build.env) texts.push_back(name);
  for (const auto& [name, value] : component.env) texts.push_back(name);

  const std::string text = lower(join(texts, "\n"));
  const Strings signs{"nvcc\n", "nvcc=",        "nvcc-",         "nvcc]",    "nvcc,",
                      "nvcc>",  "cuda-toolkit", "cuda-compiler", "cuda_home"};
  return std::ranges::any_of(
      signs, [&](const std::string& sign) { return (text + "\n").find(sign) != std::string::npos; });
}

bool supplies_toolkit(const Component& component, const Survey& survey, const Stack& stack,
                      const Lock& lock) {
  const Toolkit::From from = stack.toolkit.from;
  if (from == Toolkit::From::Wheels || from == Toolkit::From::CondaForge) return true;
  if (from == Toolkit::From::Packages || !survey.uses_cuda || mentions_own_nvcc(component, stack))
    return false;

  // A stack that names a toolkit for such a base expects the base to have that toolkit. The preflight checks
  // that.
  const LockedBase* base = find_entry(lock.bases, stack.base.image);
  const bool base_lacks_nvcc = !stack.base.bootstrap.empty() || (base != nullptr && base->lacks_nvcc);
  return base_lacks_nvcc && from == Toolkit::From::Unspecified;
}

class CudaToolChooser {
 public:
  CudaToolChooser(const std::string& version, const Environment* image_pins, Needs& tools)
      : version_(version),
        wheel_suffix_("-cu" + cut(version, '.').before),
        image_pins_(image_pins),
        tools_(tools) {}

  void take_from_wheels(const Strings& libraries) {
    std::string specifier = "==" + version_ + ".*";
    const PinnedPackage* toolkit = image_pins_ != nullptr ? image_pins_->find("cuda-toolkit") : nullptr;
    if (toolkit != nullptr && (toolkit->version + ".").starts_with(version_ + "."))
      specifier = "==" + toolkit->version;

    tools_.pip.push_back(nvcc_wheel_requirement(specifier));
    for (const CudaLibrary& library : cuda_libraries()) {
      if (!contains(libraries, library.name) || take_from_image(library)) continue;
      tools_.pip.push_back(library.is_extra ? "cuda-toolkit[" + library.name + "]" + specifier
                                            : library.wheel + wheel_suffix_);
    }
  }

  void take_from_conda_forge(const Strings& libraries) {
    tools_.conda = nvcc_conda_packages(version_);
    for (const CudaLibrary& library : cuda_libraries()) {
      if (contains(libraries, library.name) && !take_from_image(library))
        tools_.conda.push_back(library.conda);
    }
  }

 private:
  // The compile gets the very library that its results will load. Fails if the image lacks the library.
  bool take_from_image(const CudaLibrary& library) {
    if (cuda_version_of(image_pins_) != major_and_minor_of(version_)) return false;
    const PinnedPackage* pin = image_pins_->find(library.wheel + wheel_suffix_);
    // From CUDA 13 on, the toolkit's own wheels have no suffix.
    if (pin == nullptr && has_nvcc_wheel(version_)) pin = image_pins_->find(library.wheel);
    if (pin != nullptr) tools_.pip.push_back(pin->name + "==" + pin->version);
    return pin != nullptr;
  }

  std::string version_;
  std::string wheel_suffix_;
  const Environment* image_pins_;
  Needs& tools_;
};

// A component's build, or a devel image.
struct CudaUser {
  std::string name;
  SourceLocation place;
  Strings libraries;
  const Environment* image_pins = nullptr;
};

Needs cuda_tools_for(const CudaUser& user, const Stack& stack) {
  std::string version =
      stack.toolkit.is_version_stated ? stack.toolkit.version : cuda_version_of(user.image_pins);
  if (version.empty() && !stack.toolkit.version.empty()) version = major_and_minor_of(stack.toolkit.version);
  if (version.empty()) version = cuda_version_for(stack.gpus);
  check_toolkit(stack, version);
  if (!has_nvcc_on_conda_forge(version)) {
    throw Error(Fault::Input,
                user.name + " needs the compiler of CUDA " + version + ", which comes in no package")
        .at(user.place)
        .remedy("use a base that has this toolkit, or packages for CUDA 12 or later");
  }

  // Wheels would bring a Python into an image that needs none.
  const bool can_take_wheels = has_nvcc_wheel(version) && !stack.python.version.empty();
  Needs tools;
  CudaToolChooser chooser(version, user.image_pins, tools);
  if (can_take_wheels && stack.toolkit.from != Toolkit::From::CondaForge) {
    chooser.take_from_wheels(user.libraries);
  } else {
    chooser.take_from_conda_forge(user.libraries);
  }
  return tools;
}

// A package that compiles at run time may have brought another nvcc than cuda-toolkit asks for.
// Python's packages have room for one nvcc, so a devel image only gets that compiler's headers.
void keep_nvcc_of_image(const Environment* image_pins, Strings& wheels) {
  const PinnedPackage* nvcc = image_pins != nullptr ? image_pins->find("nvidia-cuda-nvcc") : nullptr;
  if (nvcc == nullptr) return;

  // The first requirement is the compiler's.
  wheels.front() = "nvidia-cuda-nvcc";
  if (image_pins->find("nvidia-cuda-cccl") == nullptr) {
    wheels.push_back("nvidia-cuda-cccl==" + major_and_minor_of(nvcc->version) + ".*");
  }
}

}  // namespace

void add_imported_tools(Component& component, const LockedComponent& locked, const Stack& stack) {
  if (!locked.survey.is_done || !component.metadata) return;
  add_tools_of_back_end(component, stack);
  if (component.has_builtin_recipe) return;

  for (const std::string& module : locked.survey.imports) {
    if (contains(component.provides, module)) continue;
    const Component* provider = find_other_provider(stack, component, module);
    const std::string* requirement = find_entry(kRequirementOfModule, module);

    if (provider != nullptr) {
      const bool would_form_cycle = contains(stack.dependencies_of(*provider), &component);
      if (!would_form_cycle) append(component.against, {provider->name});
    } else if (requirement != nullptr && (locked.project.kind == "python" || module == "torch")) {
      append(component.tools.pip, {*requirement});
      if (module == "torch" && !locked.project.pure) require_linked_torch(component);
    }
    if (module == "torch" && !locked.project.pure) append(component.tools.pip, {"ninja"});
  }
}

void choose_cuda_tools(Component& component, const Stack& stack, const Lock& lock) {
  const LockedComponent* locked = find_entry(lock.components, component.name);
  const Survey survey = locked != nullptr ? locked->survey : Survey();
  if (component.gpus.empty() || component.gpus.front().vendor != gpu::Vendor::Nvidia) return;
  if (locked != nullptr && locked->project.pure && !survey.uses_cuda) return;
  if (!supplies_toolkit(component, survey, stack, lock)) return;
  // environment_requests.cpp adds the compiler for such a stack.
  if (stack.toolkit.from == Toolkit::From::Wheels && survey.cuda_libraries.empty()) return;

  const CudaUser user{.name = component.name,
                      .place = component.place,
                      .libraries = survey.cuda_libraries,
                      .image_pins = image_pins_for(component, stack, lock)};
  component.cuda_tools = cuda_tools_for(user, stack);
}

void choose_cuda_tools(Image& image, const Stack& stack, const Lock& lock) {
  if (stack.gpus.empty() || stack.gpus.front().vendor != gpu::Vendor::Nvidia) return;
  // A component's own nvcc stays in that component's build, so only the table [build] counts here.
  if (!supplies_toolkit(Component(), {.uses_cuda = true}, stack, lock)) return;

  CudaUser user{
      .name = image.name, .place = image.place, .image_pins = find_entry(lock.python, environment_of(image))};
  for (const Component* component : stack.components_of(image)) {
    const LockedComponent* locked = find_entry(lock.components, component->name);
    if (locked != nullptr) append(user.libraries, locked->survey.cuda_libraries);
  }
  const Needs tools = cuda_tools_for(user, stack);
  image.cuda_conda_packages = tools.conda;
  if (!tools.conda.empty()) return;

  image.cuda_wheels = tools.pip;
  if (stack.toolkit.from == Toolkit::From::Wheels) append(image.cuda_wheels, stack.toolkit.packages);
  keep_nvcc_of_image(user.image_pins, image.cuda_wheels);
}

}  // namespace slipway::stack
