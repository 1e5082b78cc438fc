#pragma once

// Names the Python environments of a stack, and collects the requirements of each environment. A stack is the
// TOML description of a main image, its variants, and its components (the projects to compile or install). A
// component is built "against" the components that are installed for its build.
//
// A stack has several Python environments, and each has its own entry in the lock:
//
//   "image"            the packages of the main image
//   "variant NAME"     the packages of a variant
//   "with A B"         what the components A and B need at run time. This "dependency environment" is the
//                      starting point of every build that is against exactly A and B.
//   "building NAME"    the build tools of one component, together with its dependency environment
//   "toolkit of E"     the CUDA compiler of the devel image whose environment is E
//
// The environments are resolved separately. So a change of the image's packages rebuilds no component,
// and a build may use other versions of its tools than the image has.

#include <string>
#include <vector>

#include "stack/lock/lock.hpp"
#include "stack/python/resolve_request.hpp"

namespace slipway::stack {

// The names of the environments in the lock.
std::string environment_of(const Image& image);
std::string environment_of(const Component& component);
std::string toolkit_environment_of(const Image& image);
std::string toolkit_environment_over(const std::string& image_environment);
// The name of a component's dependency environment. Empty if the component is built against nothing.
std::string dependency_environment_of(const Stack& stack, const Component& component);

// An environment's name as it reads after "the Python packages for", such as "builds with pytorch".
std::string describe_environment(const std::string& name);
// Whether `name` is a result of dependency_environment_of().
bool is_dependency_environment(const std::string& name);
// Whether only builds use the environment: it is a dependency environment, or that of a component's build.
bool is_build_environment(const std::string& name);

// The requests for each kind of environment. `stack` must be the result of with_lock_applied().

// For a dependency environment: what `components` need at run time.
ResolveRequest resolve_request_for(const Stack& stack, const std::vector<const Component*>& components);
// For an image, without its requirements files and its pylock.toml. See stack/python/image_requirements.hpp.
ResolveRequest resolve_request_for(const Stack& stack, const Image& image, const Lock& lock);
// For a component's build.
ResolveRequest resolve_request_for(const Stack& stack, const Component& component, const Lock& lock);
// For the toolkit of a devel image. Asks for nothing unless the toolkit comes from wheels.
ResolveRequest toolkit_request_for(const Stack& stack, const Image& image, const Lock& lock);

// The requirement for a component's own distribution with its extras, such as "jax[cuda]==0.5.0".
// Only a wheel's requirement has a version.
std::string requirement_of(const Component& component);

// A component with `jit = true` compiles more code at run time, which must be compatible with its built code.
// So a tool such as pybind11 must have one version in the build and in the images.
// Returns the requirements of those tools, as constraints. Returns nothing for any other component.
Strings jit_tools_of(const Stack& stack, const Component& component);

// Whether the image, or a prebuilt component in the image, accepts any version of a distribution.
bool is_relaxed(const Stack& stack, const Image& image, const std::string& distribution);

// The conda-forge packages that a component's build needs.
Strings conda_tools_of(const Stack& stack, const Component& component);

// The conda-forge packages that a devel image ships. Empty for any other image.
Strings conda_tools_of(const Stack& stack, const Image& image);

// Whether the stack takes its Python from conda-forge, or may have to.
bool wants_conda_python(const Stack& stack);

// Removes the requirements for the packages in `names`.
void remove_requirements_of(const Strings& names, Strings& requirements);

}  // namespace slipway::stack
