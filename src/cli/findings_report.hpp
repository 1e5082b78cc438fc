#pragma once

// Formats the problems that `slipway check` finds in build files and that `slipway audit` finds in images.

#include <string>
#include <vector>

#include "base/finding.hpp"
#include "base/json.hpp"

namespace slipway::cli {

// A compiler-style message for each finding, with its location, its rule and a hint.
std::string findings_text(const std::vector<Finding>& findings);

// An array with an object for each finding.
// A finding in a build file has "file" and "line". A finding in an image has "path" instead.
Json findings_json(const std::vector<Finding>& findings);

// A complete log in the format SARIF 2.1.0, which code review tools show as annotations on the source.
Json findings_sarif(const std::vector<Finding>& findings);

// 1 if any finding is an error, and otherwise 0.
int findings_exit_status(const std::vector<Finding>& findings);

}  // namespace slipway::cli
