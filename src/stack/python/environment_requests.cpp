// Collects the resolver's input (a ResolveRequest) for the Python packages of each image and each build
// in a stack. A stack is the TOML description of images and of their components, the projects to
// compile or install.
//
// A stack promises that the torch which a component was compiled against is the torch in the final image.
// So a distribution that a component provides never comes from an index: its name is excluded from resolving.
// The one exception is a component that is itself a wheel, whose version and index are fixed instead.
//
// The key `relax` names dependencies whose required version is to be ignored, and works in two ways. A built
// component's requirements pass through this file, which simply removes the version. A wheel's requirements
// are read by uv, so they must be replaced with an override.

#include <algorithm>

#include "stack/cuda_packages.hpp"
#include "stack/python/environments.hpp"

namespace slipway::stack {
namespace {

// Adds requirements of a component, without the versions of those that the component relaxes.
void add_component_requirements(const Strings& requirements, const Component& component,
                                ResolveRequest& request) {
  Strings wanted;
  for (const std::string& requirement : requirements) {
    const std::string name = required_name(requirement);
    if (!contains(component.relax, name)) {
      wanted.push_back(requirement);
    } else if (!contains(request.excluded, name)) {
      append(request.relaxed, {without_version(requirement)});
    }
  }
  append(request.requirements.wanted, wanted);
}

// Keeps the indexes from serving other releases of the distributions that these components provide.
void reserve_provided_names(const std::vector<const Component*>& providers, ResolveRequest& request) {
  Strings wheel_names;
  for (const Component* provider : providers) {
    if (provider->is_wheelless_dependency) continue;
    append(request.excluded, provider->provides);

    const Source& source = provider->source;
    if (source.kind != Source::Kind::Wheel) continue;
    const std::string name = provider->distribution();
    wheel_names.push_back(name);
    request.requirements.constraints.push_back(name + source.where);
    if (!source.index.empty()) request.index_of[name] = source.index;
  }
  remove_requirements_of(wheel_names, request.excluded);
}

bool provide_same_distribution(const Component& left, const Component& right) {
  return std::ranges::any_of(left.provides,
                             [&](const std::string& name) { return contains(right.provides, name); });
}

// The components whose distributions are reserved in the environment of `components`.
// A component of the main image counts too, unless one of `components` provides the same distribution.
std::vector<const Component*> providers_for(const Stack& stack,
                                            const std::vector<const Component*>& components) {
  std::vector<const Component*> providers = components;
  for (const Component* in_main_image : stack.components_of(stack.main_image())) {
    const bool is_replaced = std::ranges::any_of(components, [&](const Component* component) {
      return provide_same_distribution(*component, *in_main_image);
    });
    if (!is_replaced) providers.push_back(in_main_image);
  }
  return providers;
}

// Makes uv ignore what packages require of these names.
// The stack's own requirement for such a name applies instead. If there is none, any version fits.
void add_overrides(const Strings& names, ResolveRequest& request) {
  const Strings& wanted = request.requirements.wanted;
  for (const std::string& name : names) {
    if (contains(request.excluded, name)) continue;
    const auto stack_requirement = std::ranges::find(wanted, name, required_name);
    const std::string replacement = stack_requirement == wanted.end() ? name : *stack_requirement;
    append(request.overrides, {replacement});
  }
}

void add_overridden_pins(const Component& component, ResolveRequest& request) {
  for (const std::string& requirement : component.run.pip) {
    if (contains(component.overridden, required_name(requirement))) append(request.overrides, {requirement});
  }
}

// A copy of the stack in which `image` is the main image, and its `relax` table is applied to the components.
// A variant that leaves out a component can thus take the component's distribution from an index.
Stack stack_with_only_image(Stack stack, const Image& image) {
  stack.images = {image};
  for (Component& component : stack.components) {
    if (const Strings* names = find_entry(image.relax, component.distribution())) {
      append(component.relax, *names);
    }
  }
  return stack;
}

// The version specifier for NVIDIA's cuda-toolkit wheel, or an empty string if the build takes no such wheel.
std::string cuda_wheel_specifier(const Stack& stack, const Component& component, const Lock& lock) {
  const LockedComponent* locked = find_entry(lock.components, component.name);
  const bool is_pure_python = locked != nullptr && locked->project.pure;
  if (component.gpus.empty() || is_pure_python) return "";
  if (stack.toolkit.from == Toolkit::From::Wheels) return "==" + stack.toolkit.version + ".*";

  // A bootstrapped base (a minimal Debian) has no GPU compiler unless the stack has the key `toolkit`. If the
  // component is built against wheels that depend on cuda-toolkit, as torch does, the compiler of that
  // version is used.
  const bool has_no_compiler =
      stack.toolkit.from == Toolkit::From::Unspecified && !stack.base.bootstrap.empty();
  const Environment* dependencies = find_entry(lock.python, dependency_environment_of(stack, component));
  if (!has_no_compiler || dependencies == nullptr) return "";

  const PinnedPackage* toolkit = dependencies->find("cuda-toolkit");
  if (toolkit == nullptr || !has_nvcc_wheel(toolkit->version)) return "";
  check_toolkit(stack, toolkit->version);
  return "==" + toolkit->version;
}

}  // namespace

ResolveRequest resolve_request_for(const Stack& stack, const std::vector<const Component*>& components) {
  ResolveRequest request{.python = stack.python.version,
                         .glibc = stack.glibc,
                         .platform = stack.platform,
                         .exclude_newer = stack.exclude_newer};
  reserve_provided_names(providers_for(stack, components), request);

  // A wheel is installed by requiring it, and uv then finds its dependencies.
  for (const Component* component : components) {
    if (component->source.kind != Source::Kind::Wheel) continue;
    request.requirements.wanted.push_back(requirement_of(*component));
  }

  for (const Component* component : components) {
    add_component_requirements(component->run.pip, *component, request);

    Strings late_requirements = component->late_requires;
    remove_requirements_of(component->relax, late_requirements);
    append(request.late_requirements, late_requirements);
  }

  for (const Component* component : components) {
    if (!component->is_built()) add_overrides(component->relax, request);
    add_overridden_pins(*component, request);
    append(request.excluded, component->omitted);
  }
  // A build needs these indexes too, as for the PyTorch that the image will have.
  for (const Component* component : stack.components_of(stack.main_image())) {
    request.index_of.insert(component->indexes.begin(), component->indexes.end());
  }
  for (const Component* component : components)
    request.index_of.insert(component->indexes.begin(), component->indexes.end());
  return request;
}

ResolveRequest resolve_request_for(const Stack& stack, const Image& image, const Lock& lock) {
  const Stack image_stack = stack_with_only_image(stack, image);
  ResolveRequest request = resolve_request_for(image_stack, image_stack.components_of(image));
  request.use = ResolveRequest::Use::Image;

  append(request.requirements.wanted, image.pip);
  if (stack.toolkit.from == Toolkit::From::Wheels) append(request.requirements.wanted, stack.toolkit.runtime);
  if (image.toolkit && !stack.python.version.empty()) {
    // PyTorch's extension builder and `pip install --no-build-isolation` need these.
    append(request.requirements.wanted, {"ninja", "setuptools", "wheel"});
    append(request.requirements.wanted, stack.build.tools.pip);
  }
  request.requirements.indexes = image.indexes;
  for (const auto& [requirer, relaxed_names] : image.relax) add_overrides(relaxed_names, request);

  for (const Component* component : stack.components_of(image)) {
    if (component->is_wheelless_dependency) continue;
    append(request.jit_constraints, jit_tools_of(stack, *component));

    // An sdist's version is known before the build, so a conflict with it can be reported while locking.
    const LockedComponent* locked = find_entry(lock.components, component->name);
    const bool has_version = locked != nullptr && !locked->version.empty();
    if (has_version && !is_relaxed(stack, image, component->distribution())) {
      request.provided_versions[component->distribution()] = locked->version;
    }
  }
  return request;
}

ResolveRequest resolve_request_for(const Stack& stack, const Component& component, const Lock& lock) {
  ResolveRequest request = resolve_request_for(stack, stack.dependencies_of(component));
  add_component_requirements(component.tools.pip, component, request);

  Strings& wanted = request.requirements.wanted;
  append(wanted, stack.build.tools.pip);
  append(wanted, component.cuda_tools.pip);

  const std::string cuda_specifier = cuda_wheel_specifier(stack, component, lock);
  if (!cuda_specifier.empty()) {
    append(wanted, {nvcc_wheel_requirement(cuda_specifier)});
    if (stack.toolkit.from == Toolkit::From::Wheels) append(wanted, stack.toolkit.packages);
  }
  return request;
}

ResolveRequest toolkit_request_for(const Stack& stack, const Image& image, const Lock& lock) {
  ResolveRequest request{.python = stack.python.version,
                         .glibc = stack.glibc,
                         .platform = stack.platform,
                         .exclude_newer = stack.exclude_newer};
  request.requirements.wanted = image.cuda_wheels;
  const Environment* image_pins = find_entry(lock.python, environment_of(image));
  if (image.cuda_wheels.empty() || image_pins == nullptr) return request;

  // The toolkit is installed over the image's packages, and must replace none of NVIDIA's libraries there.
  for (const PinnedPackage& pin : image_pins->pins) {
    const bool is_part_of_cuda = pin.name.starts_with("nvidia-") || pin.name == "cuda-toolkit";
    if (is_part_of_cuda && !pin.version.empty())
      request.requirements.constraints.push_back(pin.name + "==" + pin.version);
  }
  return request;
}

}  // namespace slipway::stack
