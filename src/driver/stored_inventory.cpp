// Takes the audit's inventory of files that are unpacked in the store.

#include "driver/stored_inventory.hpp"

#include "store/unpack.hpp"

namespace slipway::driver {

std::vector<audit::Layer> unpacked_layers_of(store::Store& store, const image::Image& image) {
  const std::vector<std::string> commands = audit::steps_of(image.config);
  const bool history_matches_layers = commands.size() == image.layers.size();
  const std::vector<image::NodePtr> diffs = store::unpack_layers(store, image);
  std::vector<audit::Layer> layers;
  for (size_t i = 0; i < diffs.size(); ++i) {
    layers.push_back({.diff = diffs[i], .size = image.layers[i].size});
    if (history_matches_layers) layers.back().step = commands[i];
  }
  return layers;
}

audit::Inventory take_stored_inventory(store::Store& store, std::vector<audit::Layer> layers,
                                       image::Config config) {
  const auto open = [&store](const image::FileInfo& file) {
    return store.contents().open_file(file.content, file.size);
  };
  return audit::take_inventory(std::move(layers), std::move(config), open);
}

}  // namespace slipway::driver
