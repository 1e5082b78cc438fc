#pragma once

// Tells the findings that an image inherits from its base image from the image's own findings.

#include "audit/rules/rules.hpp"

namespace slipway::audit {

// Lowers the findings about files of the base that the image does not use. `context.inherited_files` must be
// set.
void lower_base_image_findings_to_notes(AuditContext& context, const ImageOrigin& origin);

}  // namespace slipway::audit
