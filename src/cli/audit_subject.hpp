#pragma once

#include "audit/report.hpp"
#include "build/builder.hpp"
#include "exporter/package_layers.hpp"

namespace slipway::cli {

// A folder, or an image by any form of name. A folder that is an image layout is taken for its image. An
// image of the store goes before a path of the same name, which mostly holds its sources.
audit::Inventory inventory_of(const std::string& name, audit::Hashing hashing);
// What a build made, from the store's files. `image` gives the layers' sizes, if it was exported as one.
audit::Inventory inventory_of(store::Store& store, const build::Result& built,
                              const std::optional<image::Image>& image, bool is_recut);

// Whose each file of a tree of the store is, for cutting it into layers.
exporter::OwnerOf owners_in(store::Store& store, const image::NodePtr& tree);

// The table of packages by GPU, for a terminal.
std::string coverage_text(const audit::Report& report);

}  // namespace slipway::cli
