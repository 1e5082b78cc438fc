#pragma once

// The audit's checks of installed Python packages, which check_python_packages() runs, and their helpers. The
// comment on each check starts with the name of the rule that the check reports.

#include <map>
#include <string>

#include "audit/rules/rules.hpp"

namespace slipway::audit {

// Python packages by their normalized names.
using PackagesByName = std::map<std::string, const Package*>;

// UnmetRequirement: checks the requirements of `site_packages`, which are installed in the directory `site`.
// `packages_anywhere` holds the Python packages of the whole audited image or directory.
void check_requirements(AuditContext& context, const RootPath& site, const PackagesByName& site_packages,
                        const PackagesByName& packages_anywhere);

// WrongTorch: checks that this torch is built for the vendors of the requested GPUs.
void check_torch_backend(AuditContext& context, const Package& torch);

// Whether the package is torch or JAX. A version problem with such a package is an error, not a warning.
bool is_ml_framework(const std::string& package_name);

// The version of CUDA or ROCm that torch names. Empty if torch is not built for that vendor.
Version toolkit_of_torch(const Inventory& inventory, const Package& torch, gpu::Vendor vendor);

}  // namespace slipway::audit
