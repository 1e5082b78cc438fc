#pragma once

// Finds the GPU code in an audited image or directory, and assigns the code to packages.

#include <vector>

#include "audit/rules/rules.hpp"

namespace slipway::audit {

// Returns the things whose GPU support is checked: first the files with GPU code, then the directories of
// kernels such as rocblas/library, then the packages that only compile at run time. Adds a DamagedBinary
// finding for each damaged file on the way.
std::vector<CodeUnit> collect_code_units(AuditContext& context);

}  // namespace slipway::audit
