#pragma once

// Records exact versions of Python packages in the lock file of a stack (the TOML description of images).
// Each image, and the build of each component (a project that is compiled for an image), has its own set of
// packages, or "environment". The versions are kept consistent among the environments.

#include <compare>
#include <map>
#include <string>
#include <vector>

#include "stack/lock/host_tools.hpp"
#include "stack/lock/locker.hpp"
#include "stack/python/environment_locker.hpp"

namespace slipway::stack {

// Every `stack` below must be the result of with_lock_applied() for the same stack file.
class PythonLocker {
 public:
  // All arguments must outlive this object. The entries go into result.lock.python.
  PythonLocker(const Lock& old_lock, const LockOptions& options, HostTools& tools, LockResult& result)
      : old_lock_(old_lock),
        options_(options),
        tools_(tools),
        result_(result),
        environments_(old_lock, options, tools, result) {}

  // Lock the main image first, then the variants, and then the builds. Each environment prefers the versions
  // that were locked before it.
  void lock_image(const Stack& stack, const Image& image);
  // Locks the packages that the component's dependencies need at run time, and then the tools of its build.
  void lock_build(const Stack& stack, const Component& component);
  // Locks the CUDA compiler of a devel image, if that compiler comes from wheels.
  void lock_toolkit(const Stack& stack, const Image& image);
  // Locks Slipway's own tools, such as uv, under `name`. `place` is for errors.
  void lock_installers(const std::string& name, const Strings& requirements, const Stack& stack);

 private:
  // What a base image's Python has to offer.
  struct BasePython {
    std::vector<BasePackage> packages;
    Variables recommended_versions;
  };
  // The image matters too, because its components replace some of the base's packages.
  struct BaseAndImage {
    std::string base;
    std::string image;

    auto operator<=>(const BaseAndImage&) const = default;
  };

  void lock_build_environment(const Stack& stack, const Component& component, EnvironmentSpec spec);

  void use_base_packages(const Stack& stack, const Base& base, const Image& image, EnvironmentSpec& spec);
  const BasePython& read_base_python(const Stack& stack, const std::string& base_name, const Image& image);
  void remove_overwritten_base_packages(const std::string& start_environment, ResolveRequest& request) const;

  void constrain_linked_frameworks(ResolveRequest& request) const;
  void constrain_jit_tools(const Stack& stack, const Component& component, ResolveRequest& request) const;

  const Lock& old_lock_;
  const LockOptions& options_;
  HostTools& tools_;
  LockResult& result_;
  EnvironmentLocker environments_;
  // Reading a base unpacks its layers and runs Python, so the builds of all components share the result.
  std::map<BaseAndImage, BasePython> base_python_cache_;
};

}  // namespace slipway::stack
