#pragma once

// `slipway build`, from the request to the pushed image. docs/architecture.md describes the phases.

#include "driver/journal.hpp"
#include "driver/request.hpp"
#include "exporter/exporter.hpp"

namespace slipway::driver {

// Builds, exports, audits, tests and pushes the requested image. All progress is reported to the journal.
exporter::Result build(const BuildRequest& request, Journal& journal);

}  // namespace slipway::driver
