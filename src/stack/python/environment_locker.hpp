#pragma once

// Makes the lock file's entry for one Python environment, such as the packages of an image or of a build. The
// old entry is kept while it is "fresh", which means that its inputs are unchanged. Otherwise the environment
// is resolved again, changing as few pins (locked versions) as possible.

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "stack/lock/host_tools.hpp"
#include "stack/lock/locker.hpp"
#include "stack/python/resolve_request.hpp"
#include "stack/python/run_uv.hpp"

namespace slipway::stack {

// An environment that is to be locked.
struct EnvironmentSpec {
  std::string name;      // in the lock
  SourceLocation place;  // for errors
  ResolveRequest request;
  // The name of an environment that is already locked; may be empty.
  // Its versions are preferred for packages that this environment's old entry does not pin.
  std::string reference_environment;
  bool ignores_old_pins = false;  // resolve as if there were no old entry and no reference environment
  // Fills in the request's members about the base image; may be unset.
  // Reading a base is slow, so this function is called only if the request really has to be resolved.
  std::function<void(ResolveRequest&)> add_base_packages;
};

class EnvironmentLocker {
 public:
  // All arguments must outlive this object. The entries go into result.lock.python.
  EnvironmentLocker(const Lock& old_lock, const LockOptions& options, HostTools& tools, LockResult& result)
      : old_lock_(old_lock),
        options_(options),
        tools_(tools),
        result_(result),
        packages_to_update_(options.update) {}

  // Does nothing if the environment already has an entry, or has no requirements.
  // Returns true if the environment was resolved, and so has a new entry.
  bool lock(EnvironmentSpec spec);

  // The old lock's entry for an environment. Null if there is none, or if one of its pins is to be updated.
  const Environment* old_entry_to_keep(const std::string& name) const;

  // From now on, treats a package as if the user had named it in --update.
  void update_package(const std::string& name) { packages_to_update_.insert(name); }

 private:
  bool keep_if_fresh(const EnvironmentSpec& spec);
  void report_stale(const EnvironmentSpec& spec);
  Environment make_new_entry(EnvironmentSpec& spec) const;

  Environment old_pins_to_keep(const EnvironmentSpec& spec) const;
  Environment preferred_pins(const EnvironmentSpec& spec) const;
  std::vector<PinnedPackage> resolve(const EnvironmentSpec& spec) const;

  const Lock& old_lock_;
  const LockOptions& options_;
  HostTools& tools_;
  LockResult& result_;
  std::set<std::string> packages_to_update_;
};

}  // namespace slipway::stack
