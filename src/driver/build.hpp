#pragma once

// `slipway build`, from the request to the pushed image. docs/architecture.md walks through these passes.

#include "driver/journal.hpp"
#include "driver/request.hpp"
#include "exporter/exporter.hpp"

namespace slipway::driver {

// Builds, exports, audits, tests and pushes the requested image. The journal hears of all progress.
exporter::Result build(const BuildRequest& request, Journal& journal);

}  // namespace slipway::driver
