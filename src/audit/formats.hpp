#pragma once

// A report for programs and for browsers. Whatever comes from the image stays text in each.

#include "audit/report.hpp"
#include "base/json.hpp"

namespace slipway::audit {

// Without the findings, which `check` shares its form of.
Json report_json(const Report& report);
// The table of packages by GPU, for a terminal.
std::string coverage_text(const Report& report);

// SPDX 2.3. `tool` is this program's name and version.
Json report_spdx(const Report& report, const std::string& tool, int64_t time);
// One page that loads nothing and runs no script.
std::string report_html(const Report& report);

}  // namespace slipway::audit
