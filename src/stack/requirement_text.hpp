#pragma once

// Takes apart a Python requirement in the syntax of PEP 508:
//
//   torch[cuda,dev] >=2.5,<3 ; python_version >= "3.11"
//   name  extras    version    marker
//
// "@ URL" may stand in place of the version. These functions validate nothing: uv does that when it resolves.

#include <string>
#include <string_view>

#include "stack/collections.hpp"

namespace slipway::stack {

// The normalised name of the required package.
// Returns an empty string if the text does not start with a package name, as with a path or a bare URL.
std::string required_name(std::string_view requirement);

// The normalised names of the extras.
Strings extras_of(const std::string& requirement);

// Keeps the name, the extras and the marker, so the result accepts any version.
std::string without_version(const std::string& requirement);

// Keeps the name, the version and the marker. The result is valid as a constraint, which cannot have extras.
std::string without_extras(const std::string& requirement);

}  // namespace slipway::stack
