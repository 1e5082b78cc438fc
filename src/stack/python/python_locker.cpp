// Locks the Python packages of each image in a stack (the TOML description of images), and of the build
// of each component (a project that is compiled for an image). Each request to the resolver is
// constrained by the base image's packages, and by the pins (the locked versions) of the environments
// that were locked earlier.

#include "stack/python/python_locker.hpp"

#include <optional>
#include <utility>

#include "base/text.hpp"
#include "image/transport.hpp"
#include "stack/kit_interface.hpp"
#include "stack/python/environments.hpp"
#include "stack/python/image_requirements.hpp"

namespace slipway::stack {
namespace {

// Slipway's installers are resolved for one fixed Python and glibc, so their pins do not depend on the stack.
constexpr const char* kInstallersPython = "3.12";
constexpr const char* kInstallersGlibc = "2.28";

// Whether the stack takes the base's interpreter if the base has the right version.
// A base's file names reveal only a version such as 3.12, so 3.12.4 cannot be matched before the build.
bool may_use_base_python(const Python& python) {
  if (python.from == Python::From::Base) return true;
  const bool is_major_and_minor = split(python.version, '.').size() == 2;
  return python.from == Python::From::Any && is_major_and_minor;
}

// The name under which LockOptions::find_base finds exactly the pinned image.
std::string pinned_base_name(const Base& base, const LockedBase& locked) {
  if (image::has_transport(base.image)) return base.image;
  return cut(base.image, '@').before + "@" + locked.digest;
}

// A preinstalled component, such as the base's torch, stays in the image.
// So the other packages must accept its version, and must satisfy its requirements.
void add_preinstalled_versions(const Stack& stack, const Image& image, ResolveRequest& request) {
  for (const BasePackage& package : request.base_packages) {
    const bool is_preinstalled_component = contains(request.excluded, package.name);
    if (is_preinstalled_component && !is_relaxed(stack, image, package.name)) {
      request.provided_versions[package.name] = package.version;
    }
  }
}

// Returns "NAME==VERSION", or nullopt if the environment pins no version of the package.
std::optional<std::string> exact_constraint(const Environment& environment, const std::string& name) {
  const PinnedPackage* pin = environment.find(name);
  if (pin == nullptr || pin->version.empty()) return std::nullopt;
  return pin->name + "==" + pin->version;
}

}  // namespace

void PythonLocker::lock_image(const Stack& stack, const Image& image) {
  // A prebuilt component is pinned as an ordinary package, under the name of its distribution.
  for (const Component& component : stack.components) {
    if (!component.is_built() && options_.update.contains(component.name)) {
      environments_.update_package(component.distribution());
    }
  }

  const std::string name = environment_of(image);
  EnvironmentSpec spec{.name = name,
                       .place = image.place,
                       .request = resolve_request_for(stack, image, result_.lock),
                       .reference_environment = environment_of(stack.main_image())};
  use_base_packages(stack, stack.base_of(image), image, spec);
  for (const Component* component : stack.components_of(image)) {
    constrain_jit_tools(stack, *component, spec.request);
  }

  ParsedRequirementsFiles parsed_files;
  try {
    with_lock_error_context(image.place, name, [&] {
      add_pylock_of(stack, image, spec.request);
      const Environment* old_entry = environments_.old_entry_to_keep(name);
      if (old_entry != nullptr && is_fresh_without_parsing(*old_entry, stack, image, spec.request)) {
        result_.lock.python[name] = *old_entry;
        if (options_.offline) return;
        if (const auto warning = first_release_warning(*old_entry, stack, image, spec.request)) {
          result_.warn({*warning});
        }
      } else {
        parsed_files = add_requirements_files_of(stack, image, spec.request);
        result_.warn(parsed_files.warnings);
      }
    });
  } catch (const Error& error) {
    // Offline commands such as `render` go on without the entry, even if a file is missing or invalid.
    if (!options_.offline || error.fault() == Fault::Interrupted) throw;
    result_.stale.emplace_back(error.what());
    return;
  }

  const bool has_new_entry = environments_.lock(std::move(spec));
  if (has_new_entry) {
    Environment& entry = result_.lock.python.at(name);
    entry.files = parsed_files.files;
    entry.unparsed_inputs = parsed_files.digest;
  }
}

void PythonLocker::lock_build(const Stack& stack, const Component& component) {
  const std::string dependency_environment = dependency_environment_of(stack, component);
  if (!dependency_environment.empty()) {
    lock_build_environment(stack, component,
                           {.name = dependency_environment,
                            .place = component.place,
                            .request = resolve_request_for(stack, stack.dependencies_of(component)),
                            .reference_environment = environment_of(stack.main_image())});
  }

  // This request depends on the entry above, which may have pinned a CUDA version.
  EnvironmentSpec spec{.name = environment_of(component),
                       .place = component.place,
                       .request = resolve_request_for(stack, component, result_.lock),
                       .reference_environment = dependency_environment,
                       .ignores_old_pins = options_.update.contains(component.name)};
  constrain_jit_tools(stack, component, spec.request);
  lock_build_environment(stack, component, std::move(spec));
}

void PythonLocker::lock_toolkit(const Stack& stack, const Image& image) {
  environments_.lock({.name = toolkit_environment_of(image),
                      .place = image.place,
                      .request = toolkit_request_for(stack, image, result_.lock)});
}

void PythonLocker::lock_installers(const std::string& name, const Strings& requirements, const Stack& stack) {
  // A lock keeps the installers that it was made with, until the user asks for an update of "recipes".
  const Environment* old_entry = find_entry(old_lock_.python, name);
  if (old_entry != nullptr && !options_.updates("recipes")) {
    result_.lock.python[name] = *old_entry;
    return;
  }

  const ResolveRequest request{.requirements = {.wanted = requirements},
                               .python = kInstallersPython,
                               .glibc = kInstallersGlibc,
                               .platform = stack.platform};
  environments_.lock({.name = name, .place = stack.base.place, .request = request});
}

void PythonLocker::lock_build_environment(const Stack& stack, const Component& component,
                                          EnvironmentSpec spec) {
  const bool is_in_main_image = !stack.main_image().without.contains(component.name);
  if (is_in_main_image) constrain_linked_frameworks(spec.request);

  use_base_packages(stack, stack.base, stack.main_image(), spec);
  environments_.lock(std::move(spec));
}

// Lets an environment rely on the packages in the base's Python, if the stack may use that Python.
// `stack` and `image` must outlive `spec`.
void PythonLocker::use_base_packages(const Stack& stack, const Base& base, const Image& image,
                                     EnvironmentSpec& spec) {
  const LockedBase* locked = find_entry(result_.lock.bases, base.image);
  if (locked == nullptr || locked->digest.empty() || !may_use_base_python(stack.python)) return;
  spec.request.base_digest = locked->digest;

  const std::string base_name = pinned_base_name(base, *locked);
  const std::string reference = spec.reference_environment;
  spec.add_base_packages = [this, &stack, &image, base_name, reference](ResolveRequest& request) {
    const BasePython& base_python = read_base_python(stack, base_name, image);
    request.base_packages = base_python.packages;
    request.base_recommendations = base_python.recommended_versions;

    if (request.use == ResolveRequest::Use::Image) {
      add_preinstalled_versions(stack, image, request);
    } else if (is_dependency_environment(reference)) {
      remove_overwritten_base_packages(reference, request);
    }
  };
}

const PythonLocker::BasePython& PythonLocker::read_base_python(const Stack& stack,
                                                               const std::string& base_name,
                                                               const Image& image) {
  const BaseAndImage key{.base = base_name, .image = image.name};
  if (base_python_cache_.contains(key)) return base_python_cache_.at(key);

  BasePython base_python;
  if (const std::optional<image::Image> base = options_.find_base(base_name, /*refresh=*/false)) {
    base_python.recommended_versions = versions_recommended_by(base->config.env);
    base_python.packages =
        python_packages_of(options_.open_base(*base), stack.python, stack.components_of(image), tools_);
  }
  base_python_cache_[key] = std::move(base_python);
  return base_python_cache_.at(key);
}

// A build starts from the stage of its dependency environment, which may have installed other versions of the
// base's packages. The base's versions of those packages are no longer there.
void PythonLocker::remove_overwritten_base_packages(const std::string& start_environment,
                                                    ResolveRequest& request) const {
  const Environment* installed = find_entry(result_.lock.python, start_environment);
  if (installed == nullptr) return;

  std::erase_if(request.base_packages, [&](const BasePackage& package) {
    const PinnedPackage* pin = installed->find(package.name);
    return pin != nullptr && !pin->in_base;
  });
}

// Code that is compiled against a framework must get exactly the version that the main image will have.
void PythonLocker::constrain_linked_frameworks(ResolveRequest& request) const {
  const Environment* main_image = find_entry(result_.lock.python, kMainImageName);
  if (main_image == nullptr) return;

  // Extensions link against these frameworks, which have no stable binary interface.
  for (const std::string_view name : kit::kLinkedFrameworks) {
    const std::string framework(name);
    if (const std::optional<std::string> constraint = exact_constraint(*main_image, framework)) {
      request.requirements.constraints.push_back(*constraint);
    }
  }
}

// The first locked image that contains the component decides the versions of the tools with which the
// component compiles code at run time, both for the component's build and for later images.
void PythonLocker::constrain_jit_tools(const Stack& stack, const Component& component,
                                       ResolveRequest& request) const {
  for (const Image& image : stack.images) {
    const Environment* image_pins = find_entry(result_.lock.python, environment_of(image));
    if (image_pins == nullptr || image.without.contains(component.name)) continue;

    for (const std::string& tool : jit_tools_of(stack, component)) {
      if (const std::optional<std::string> constraint = exact_constraint(*image_pins, required_name(tool))) {
        append(request.jit_constraints, {*constraint});
      }
    }
    return;
  }
}

}  // namespace slipway::stack
