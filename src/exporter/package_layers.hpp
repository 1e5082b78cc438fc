#pragma once

#include "exporter/cutting.hpp"

namespace slipway::exporter {

// The package that a path of a tree belongs to; empty if none does.
using OwnerOf = std::function<std::string(const std::string& path)>;

// Cuts a diff into at most `room` parts. The largest packages get one each. The others share a few, by a hash
// of their names, so that a change to one moves no other. Files of no package count as one for each directory
// near the top.
std::vector<Part> cut_by_package(const image::NodePtr& diff, const OwnerOf& owner_of, size_t room);

}  // namespace slipway::exporter
