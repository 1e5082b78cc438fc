#pragma once

// Locks the exact versions of the packages that a stack (the TOML description of an image) takes from
// conda-forge: the tools that build its projects ("components"), and perhaps Python itself. The conda
// resolver rattler runs on the host, and the entries go into Lock::conda.

#include <string>
#include <vector>

#include "stack/lock/host_tools.hpp"
#include "stack/lock/locker.hpp"

namespace slipway::stack {

class CondaLocker {
 public:
  // All arguments must outlive this object.
  CondaLocker(const Lock& old_lock, const LockOptions& options, HostTools& tools, LockResult& result)
      : old_lock_(old_lock), options_(options), tools_(tools), result_(result) {}

  // These functions do nothing if conda-forge is not needed.
  // `stack` must be the result of with_lock_applied().
  void lock_build_tools(const Stack& stack, const Component& component);
  void lock_toolkit(const Stack& stack, const Image& image);
  void lock_python(const Stack& stack);

  // Whether any call so far has needed conda-forge.
  bool is_used() const { return is_used_; }

 private:
  struct CondaEnvironment {
    std::string name;        // in the lock
    Strings specifications;  // such as "python=3.12"; a specification that ends in "?" is optional
    std::string glibc;
    image::Platform platform;
    SourceLocation place;      // for errors
    bool must_update = false;  // resolve again even if the old entry is fresh

    // The value for Environment::inputs.
    std::string inputs() const;
  };

  void lock(const CondaEnvironment& environment);
  std::vector<PinnedPackage> resolve(const CondaEnvironment& environment);
  std::vector<PinnedPackage> run_rattler(const Strings& specifications, const CondaEnvironment& environment);

  const Lock& old_lock_;
  const LockOptions& options_;
  HostTools& tools_;
  LockResult& result_;
  bool is_used_ = false;
};

}  // namespace slipway::stack
