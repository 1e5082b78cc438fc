#pragma once

// Tells which release a shared library of an audited image is.

#include "audit/rules/rules.hpp"

namespace slipway::audit {

// From the file's name, as in libcudnn.so.9.1.0, or from the version of the library's own package.
// The result may have only the major version, or be empty.
Version version_of_library(const AuditContext& context, const Binary& library);

}  // namespace slipway::audit
