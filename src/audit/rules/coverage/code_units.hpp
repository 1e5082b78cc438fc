#pragma once

// Finds the GPU code of an inventory, and assigns the code to packages.

#include <vector>

#include "audit/rules/rules.hpp"

namespace slipway::audit {

// Returns the code units: first the files, then the kernel directories, then the packages that only compile
// at run time. Adds a DamagedBinary finding for each damaged file on the way.
std::vector<CodeUnit> collect_code_units(AuditContext& context);

}  // namespace slipway::audit
