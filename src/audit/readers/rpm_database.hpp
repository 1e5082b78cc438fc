#pragma once

// Reads and edits rpmdb.sqlite, the database of installed packages on RPM-based systems.

#include <functional>
#include <optional>
#include <string>

#include "base/fd.hpp"

namespace slipway::audit {

// Lists the installed packages as text. Each package has a line "NAME VERSION-RELEASE LICENSE", followed by a
// line for each path that the package owns. For a damaged database, the list holds what could be read.
std::string list_rpm_packages(const Fd& database, uint64_t size);

// rpm's own numbers for the states of a file whose content `rpm --verify` does not check.
enum class RpmFileState : char { Replaced = 1, NotInstalled = 2 };

// Edits the bytes of a database file. `state_of` returns nullopt for a path whose state stays.
// Returns whether any state was set.
using RpmStateLookup = std::function<std::optional<RpmFileState>(const std::string& path)>;
bool set_rpm_file_states(std::string& database, const RpmStateLookup& state_of);

}  // namespace slipway::audit
