#pragma once

#include "stack/lock/locker.hpp"
#include "stack/python/resolver.hpp"

namespace slipway::stack {

// Locks the Python environments of a stack, each into `result`. The stacks that it is given are completed.
class PythonLocker {
 public:
  PythonLocker(const Lock& old, const LockOptions& options, HostTools& tools, Locked& result)
      : old_(old), options_(options), tools_(tools), result_(result) {}

  // These come first, since builds prefer the images' versions.
  void lock_image(const Stack& stack, const Image& image);
  void lock_build(const Stack& stack, const Component& component);
  void lock_installers(const std::string& name, const Words& tools, const Place& place);

 private:
  struct Request {
    std::string name;  // of the environment
    Place place;
    ResolveRequest question;
    std::string like;     // an environment whose versions are preferred, after this one's own
    bool afresh = false;  // nothing is kept or preferred
    std::function<void(ResolveRequest&)> add_base_packages = [](ResolveRequest& /*question*/) {};
  };

  // True if it resolved anew.
  bool lock(Request request);
  std::vector<PinnedPackage> resolve(const Request& request) const;
  const Environment* reusable(const std::string& name) const;
  bool moves(const PinnedPackage& pin) const;
  std::vector<PinnedPackage> preferences_for(const Request& request) const;
  void use_base(const Stack& stack, const Base& base, const Image& image, Request& request);
  void hold_frameworks(ResolveRequest& question) const;
  void hold_jit_tools(const Stack& stack, const Component& component, ResolveRequest& question) const;

  const Lock& old_;
  const LockOptions& options_;
  HostTools& tools_;
  Locked& result_;
  Lock& lock_ = result_.lock;
  std::set<std::string> moving_ = options_.update;  // Python packages
};

}  // namespace slipway::stack
