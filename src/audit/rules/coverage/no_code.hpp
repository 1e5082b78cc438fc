#pragma once

// An image must not pass its audit merely because no GPU code was seen.

#include "audit/rules/rules.hpp"

namespace slipway::audit {

// Reports NoGpuCode, or UnknownCode for a directory of wheels. The report's code units must have been
// collected.
void check_for_any_gpu_code(AuditContext& context);

}  // namespace slipway::audit
