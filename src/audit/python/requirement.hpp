#pragma once

// Python's requirements and environment markers (PEP 508). An example of a requirement is
//
//   jax[cuda12]>=0.4,<0.5; python_version >= "3.10"

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace slipway::audit {

struct Requirement {
  std::string name;                 // normalized with normalize_python_name()
  std::vector<std::string> extras;  // also normalized
  std::string specifier;            // without spaces; empty for "NAME @ URL"
  std::string marker;               // the text after the semicolon

  // Malformed text gives a requirement with an empty name.
  static Requirement parse(std::string_view text);
};

// The values of marker variables, such as "sys_platform" and "extra".
using MarkerVariables = std::map<std::string, std::string>;

// An empty marker is true. The result is unset if the marker is malformed, or uses a missing variable.
std::optional<bool> evaluate_marker(std::string_view marker, const MarkerVariables& variables);

}  // namespace slipway::audit
