#pragma once

// The meaning of the options in pip's requirements files. Each option is honoured, refused or warned of.
// An option that this code has never heard of is warned of, so no option is dropped silently.

#include <string>
#include <vector>

#include "stack/python/requirements.hpp"

namespace slipway::stack {

struct PipOption {
  std::string name;   // the long name, such as "--index-url"
  std::string value;  // empty for an option that takes no value
};

// A line of a requirements file.
struct RequirementsLine {
  std::string requirement;  // in the syntax of PEP 508; empty if the line has only options
  std::vector<PipOption> options;
};

// Applies the line's options to `requirements`, except -r and -c, which the caller follows.
// Returns a warning, without a location, for each option that does not have the effect that it has in pip.
// An option that would make the lock wrong is an input error.
std::vector<Warning> apply_pip_options(const RequirementsLine& line, Requirements& requirements);

}  // namespace slipway::stack
