#pragma once

// Splits an image's new files by package, for `--layers packages`.
//
// When each package has its own layer, an update of one package leaves the other layers unchanged, and users
// pull less. An image can have only a limited number of layers, so small packages must share layers.

#include <functional>
#include <string>
#include <vector>

#include "exporter/split_diff.hpp"

namespace slipway::exporter {

// Returns the name of the package that owns an absolute path, or an empty string if no package owns the path.
using PackageOwnerLookup = std::function<std::string(const std::string& path)>;

// Splits a diff (a tree of changed files) into at most `max_parts` non-empty parts, one for each layer.
//
// Each of the largest packages gets its own part. The other packages share a few parts, and are assigned by a
// hash of their names, so that a change to one package moves no other package.
// Files that no package owns are grouped by a directory near the root, and each group counts as a package.
std::vector<DiffPart> split_by_package(const image::NodePtr& diff, const PackageOwnerLookup& owner_of,
                                       size_t max_parts);

}  // namespace slipway::exporter
