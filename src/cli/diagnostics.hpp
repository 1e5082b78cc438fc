#pragma once

// Formats errors, warnings and the findings of `slipway check` and `slipway audit` in the style
// of a compiler:
//
//   Dockerfile:7:13: error: no stage is named "biuld"
//       7 | COPY --from=biuld /out /
//         |             ^
//     hint: did you mean "build"?
//
// A diagnostic without a source location starts with "slipway: ".

#include <string>

#include "base/error.hpp"
#include "base/finding.hpp"

namespace slipway::cli {

// The result ends in a newline, and is safe for a terminal even if the input has control characters.
// The source line is shown with the passwords in its URLs masked, and is omitted if it holds another secret.
std::string format_diagnostic(const Error& error);
std::string format_diagnostic(const Warning& warning);
std::string format_diagnostic(const Finding& finding);

// Prints to standard error. During a build, report warnings to the events::Listener instead.
void print_warning(const Warning& warning);

}  // namespace slipway::cli
