#pragma once

// The TOML form of a Lock's entries, without the lines at the top of a lock file (see lock_file.hpp).

#include "base/toml.hpp"
#include "stack/lock/lock.hpp"

namespace slipway::stack {

// Leaves Lock::kit empty. `document` may have `other_keys` besides the entries.
Lock read_lock_entries(const TomlValue& document, Strings other_keys);

// `prefix`, such as "groups.", goes before the name of each table. Equal entries give equal text.
std::string format_lock_entries(const Lock& lock, const std::string& prefix = "");

}  // namespace slipway::stack
