#pragma once

// The Python tools that Slipway itself depends on, each as NAME==VERSION.
// Build steps mount these tools, and locking installs some of them on the host.

#include <string>

#include "stack/collections.hpp"

namespace slipway::stack {

// uv, sccache, and `build` with its dependencies.
extern const Strings kInstallers;

// rattler, which resolves and installs packages of conda-forge.
extern const Strings kCondaInstaller;

// The entry of kInstallers for a package, which must be in that list.
const std::string& installer_requirement(const std::string& name);

}  // namespace slipway::stack
