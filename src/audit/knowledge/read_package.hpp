#pragma once

// Parses one file of knowledge/packages.

#include "audit/knowledge/knowledge.hpp"
#include "base/toml.hpp"

namespace slipway::audit {

// Throws an input error that points at the mistake.
PackageKnowledge read_package_knowledge(const TomlValue& file);

}  // namespace slipway::audit
