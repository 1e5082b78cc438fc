#pragma once

// Records "late requirements" in the lock file. A late requirement is one that a project (a "component" of an
// image) computes in its setup.py. Locking runs no project's code, so the requirement becomes known only when
// the project's wheel has been built.
//
// kit/system/verify.sh lists such requirements in a file of the image. The build then adds them to the lock,
// resolves the image's packages again, and repeats the install. No component is compiled again.

#include <string>
#include <vector>

#include "stack/lock/lock.hpp"
#include "stack/python/resolve_request.hpp"

namespace slipway::stack {

// Records late requirements in the lock, which makes the entries of the affected images stale.
// Each line of `lines` is "COMPONENT REQUIREMENT". Returns false if none of the requirements is new.
bool add_late_requirements(Lock& lock, const std::string& lines);
// The same for the build requirements that a component's back end has asked for.
bool add_back_end_requirements(Lock& lock, const std::string& lines);

// The late requirements of the locked packages that have no wheel.
// The resolver adds them to a package's metadata, so they count only while something needs the package.
std::vector<PackageMetadata> late_requirements_of_sdists(const Lock& lock);

}  // namespace slipway::stack
