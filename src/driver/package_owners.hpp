#pragma once

// Maps an image's files to their packages, for an export that divides the files into layers by package.

#include "exporter/package_layers.hpp"
#include "store/store.hpp"

namespace slipway::driver {

// Tells the exporter which Python, deb or rpm package each file of a tree belongs to.
// `store` holds the content of the tree's files, and must outlive the result.
exporter::PackageOwnerLookup package_owners(store::Store& store, const image::NodePtr& tree);

}  // namespace slipway::driver
