#pragma once

#include <string>
#include <vector>

#include "base/finding.hpp"

namespace slipway::cli {

// `format` is text, json or sarif.
std::string report_findings(const std::vector<Finding>& findings, const std::string& format);

}  // namespace slipway::cli
