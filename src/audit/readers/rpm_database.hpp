#pragma once

// Reads rpmdb.sqlite, the database of installed packages on RPM-based systems.

#include <string>

#include "base/fd.hpp"

namespace slipway::audit {

// Lists the installed packages as text. Each package has a line "NAME VERSION-RELEASE LICENSE", followed by a
// line for each path that the package owns. For a damaged database, the list holds what could be read.
std::string list_rpm_packages(const Fd& database, uint64_t size);

}  // namespace slipway::audit
