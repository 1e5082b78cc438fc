#pragma once

// Python's versions and version specifiers (PEP 440), as far as needed to check an installed version.

#include <optional>
#include <string_view>

namespace slipway::audit {

// The characters that make up comparison operators, such as ">=" and "~=".
constexpr std::string_view kVersionOperatorCharacters = "<>=!~";

// Whether `version` satisfies one clause, such as ">=2.5".
// Unset if the version, the operator or the clause's version cannot be parsed.
std::optional<bool> satisfies_clause(std::string_view version, std::string_view clause);

// Whether `version` satisfies every clause of a specifier, such as ">=2.5,!=2.6.*". Unset if the version or a
// clause cannot be parsed.
// An empty specifier allows every version. Pre-releases are allowed, since the version is already installed.
std::optional<bool> satisfies_specifier(std::string_view version, std::string_view specifier);

}  // namespace slipway::audit
