#pragma once

// Works out which driver the host needs for an audited image.

#include <vector>

#include "audit/rules/rules.hpp"

namespace slipway::audit {

// The most demanding need comes first. The report's code units and the loaded binaries must be known.
std::vector<DriverNeed> find_driver_needs(const AuditContext& context);

// The driver that can compile the code's PTX for `gpu`, or for any GPU if `gpu` is null. Unset if there is no
// such PTX. The cause of the result lacks its subject, as in "has only PTX 9.1".
std::optional<DriverNeed> driver_need_of_ptx(const gpu::CodeList& code, const gpu::Target* gpu);

}  // namespace slipway::audit
