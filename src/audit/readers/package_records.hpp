#pragma once

// Reduces two kinds of large files about installed packages to the little that an audit needs.

#include <string>
#include <string_view>

namespace slipway::audit {

// For a file conda-meta/NAME-VERSION-BUILD.json. The result has a line "NAME VERSION LICENSE", followed by a
// line for each path that the package owns, relative to the environment. Empty if the file is malformed.
std::string list_conda_package(std::string_view json);

// The licences that a Debian package's file `copyright` names for its files, joined by " AND ".
// Empty unless the file is in Debian's machine-readable format.
std::string license_in_debian_copyright(std::string_view text);

}  // namespace slipway::audit
