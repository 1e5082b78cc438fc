#pragma once

// Takes the audit's inventory of files that are unpacked in the store, which is faster than reading layers.

#include <memory>
#include <vector>

#include "audit/inventory.hpp"
#include "store/store.hpp"

namespace slipway::driver {

// Unpacks the layers that the store has not unpacked yet.
std::vector<audit::Layer> unpacked_layers_of(store::Store& store, const image::Image& image);

// `store` must outlive the result.
audit::Inventory take_stored_inventory(store::Store& store, std::vector<audit::Layer> layers,
                                       image::Config config);

// Reads the store's files if the image is unpacked, and otherwise streams the layers. See take_inventory()
// for the last two arguments. The result keeps the store open.
audit::Inventory take_image_inventory(const std::shared_ptr<store::Store>& store, const image::Image& image,
                                      audit::Hashing hashing, const audit::Inventory* known);

}  // namespace slipway::driver
