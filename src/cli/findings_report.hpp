#pragma once

#include <string>
#include <vector>

#include "base/finding.hpp"
#include "base/json.hpp"

namespace slipway::cli {

// Each has `path` in place of `file` and `line` if it is about an image.
Json findings_json(const std::vector<Finding>& findings);

// `format` is text, json or sarif.
std::string report_findings(const std::vector<Finding>& findings, const std::string& format);

}  // namespace slipway::cli
