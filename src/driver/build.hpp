#pragma once

// The entry point of `slipway build`, which turns a Dockerfile or a stack (a TOML description of an image)
// into a container image.

#include "driver/journal.hpp"
#include "driver/request.hpp"
#include "exporter/exporter.hpp"

namespace slipway::driver {

// Builds, exports, audits, tests and pushes the requested image.
// All progress is reported to `journal`, which records the build for `slipway logs`.
exporter::Result build(const BuildRequest& request, Journal& journal);

}  // namespace slipway::driver
