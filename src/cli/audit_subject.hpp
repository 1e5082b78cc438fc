#pragma once

#include "audit/report.hpp"

namespace slipway::cli {

// A directory, or an image by any form of name. A directory that is an image layout is taken for its image.
// An image of the store goes before a path of the same name, which mostly holds its sources.
audit::Inventory inventory_of(const std::string& name, audit::Hashing hashing);

}  // namespace slipway::cli
