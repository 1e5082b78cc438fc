#pragma once

// Python's versions (PEP 440) and requirements (PEP 508), as far as judging an installed package takes.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace slipway::audit {

struct Requirement {
  std::string name;  // normalised
  std::vector<std::string> extras;
  std::string specifier;
  std::string marker;

  static Requirement parse(std::string_view text);
};

// Unset if either cannot be read. Pre-releases count like any other version.
std::optional<bool> satisfies(std::string_view version, std::string_view specifier);

// Unset if it cannot be read, or if it depends on a variable that `values` lacks.
std::optional<bool> marker_holds(std::string_view marker, const std::map<std::string, std::string>& values);

}  // namespace slipway::audit
