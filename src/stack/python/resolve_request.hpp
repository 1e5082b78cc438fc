#pragma once

#include "stack/python/requirements.hpp"

namespace slipway::stack {

// One version of a package, which uv is told about and does not look into.
struct Metadata {
  std::string name;
  std::string version;  // empty for every version
  Words needs;
  Words extras;
};

struct BasePackage : Metadata {
  bool is_sound = false;  // the base meets all that it needs
};

// What is asked of Python's indexes for one environment.
struct ResolveRequest {
  enum class Use { Build, Image };

  Requirements requirements;
  Words overrides;       // take the place of what any package requires of their names
  Words excluded;        // names that no index may serve
  Variables index_of;    // names that only this index may serve
  std::string sdist_of;  // asks for this name's source distribution, and not for what it needs
  std::string python;
  std::string glibc;
  std::string exclude_newer;
  Use use = Use::Build;
  Words relaxed;  // requirements without their versions, which are left out if no version fits
  Words late;     // what only built wheels told. A build does without, so that no compile is repeated.
  Words jit_constraints;        // on the tools of components that compile at run time
  Variables provided_versions;  // of the excluded names, where known: other packages must agree with these
  std::string base_digest;      // of the base whose Python packages count, if any

  // These follow from the above or from the lock. They are filled in only to resolve.
  std::vector<BasePackage> base_packages;
  Variables base_preferences;  // versions that the base names, but does not hold
  std::vector<Metadata> late_of_sdists;

  // All that must be installed.
  Words wanted() const;
  std::string digest() const;
  // The digest that Slipway 0.1.0 wrote for the same stack. An entry that has it still counts as fresh.
  std::string first_release_digest() const;
};

// uv's name of this machine's processor with that glibc.
std::string platform_for(const std::string& glibc);

}  // namespace slipway::stack
