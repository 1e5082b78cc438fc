#pragma once

#include <string>

#include "base/error.hpp"
#include "base/finding.hpp"

namespace slipway::cli {

// Whole lines, each with its newline, safe for a terminal:
//
//   Dockerfile:7:13: error: no stage is named "biuld"
//       7 | COPY --from=biuld /out /
//         |             ^
//     hint: did you mean "build"?
//
// Without a place, the first line begins with "slipway: ".
std::string render(const Error& error);
std::string render(const Warning& warning);
std::string render(const Finding& finding);

}  // namespace slipway::cli
