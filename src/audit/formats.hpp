#pragma once

// Renders the report of an image audit as text, JSON, SPDX or HTML. The functions are
// implemented in formats/.
//
// Names, paths and commands come from the audited image and are untrusted. Every format escapes them, so
// that they cannot act as markup or as terminal control sequences.

#include <cstdint>
#include <string>

#include "audit/report.hpp"
#include "base/json.hpp"

namespace slipway::audit {

// For a terminal: a table that shows whether each package has code for each GPU, followed by a summary.
std::string coverage_text(const Report& report);

// Everything except the findings. The caller adds those, in the form that `slipway check` also uses.
Json report_json(const Report& report);

// The installed packages as an SPDX 2.3 document.
// `tool` is this program's name and version. `time` is the creation time, in nanoseconds since 1970.
Json report_spdx(const Report& report, const std::string& tool, int64_t time);

// A self-contained page, which loads no resources and runs no scripts.
std::string report_html(const Report& report, const std::string& tool, int64_t time);

}  // namespace slipway::audit
