#pragma once

#include <string>

#include "base/fd.hpp"

namespace slipway::audit {

// The packages of an rpmdb.sqlite: for each a line "NAME VERSION-RELEASE", and then a line for each of its
// paths. A damaged database gives what could be read.
std::string list_rpm_packages(const Fd& database);

}  // namespace slipway::audit
