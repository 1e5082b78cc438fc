#pragma once

#include "exporter/package_layers.hpp"
#include "store/store.hpp"

namespace slipway::driver {

// Tells the exporter which Python, deb or rpm package each file of a tree belongs to.
exporter::PackageOwnerLookup package_owners(store::Store& store, const image::NodePtr& tree);

}  // namespace slipway::driver
