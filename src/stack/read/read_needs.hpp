#pragma once

// Reads the TOML lists of packages that a project needs to build (`tools`) or to run (`run`), or
// that an image installs (`packages`). A plain list names system packages. A table has a list for
// each package manager:
//
//   tools = ["cmake"]
//   tools = { system = ["cmake"], apt = ["libnuma-dev"], dnf = ["numactl-devel"], pip = ["ninja"] }

#include "base/toml.hpp"
#include "stack/stack.hpp"

namespace slipway::stack {

// Adds system packages to `packages`, in the form of Needs::system. A table may have system, apt and dnf.
void read_system_packages(const TomlValue& value, Strings& packages);

// Adds to `needs`. A table may have system, apt, dnf and pip, and the `extra_keys` that the caller permits:
//   requirements   paths of requirements files
//   conda          package specifications for conda-forge
//   without        names that are removed from `needs` before anything is added
void read_needs(const TomlValue& value, Needs& needs, const Strings& extra_keys);

}  // namespace slipway::stack
