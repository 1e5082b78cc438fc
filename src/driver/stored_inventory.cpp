// Takes the audit's inventory of files that are unpacked in the store.

#include "driver/stored_inventory.hpp"

#include "driver/program_id.hpp"
#include "store/unpack.hpp"

namespace slipway::driver {
namespace {

// Each value starts with an id of the program. So a new program replaces the facts of the old program.
class StoredFacts final : public audit::FactsCache {
 public:
  explicit StoredFacts(store::Index& index)
      : index_(index), program_(key_for_this_program("facts").finish().bytes()) {}

  std::vector<std::optional<std::string>> find_all(const std::vector<std::string>& keys) override {
    std::vector<std::optional<std::string>> values = index_.get_all(store::RecordKind::FileFacts, keys);
    for (std::optional<std::string>& value : values) {
      if (value && value->starts_with(program_)) {
        value->erase(0, program_.size());
      } else {
        value.reset();
      }
    }
    return values;
  }

  void save_all(const std::map<std::string, std::string>& facts_by_key) override {
    std::vector<store::Index::Record> records;
    records.reserve(facts_by_key.size());
    for (const auto& [key, facts] : facts_by_key) records.push_back({.key = key, .value = program_ + facts});
    index_.put_all(store::RecordKind::FileFacts, records);
  }

 private:
  store::Index& index_;
  std::string program_;
};

}  // namespace

std::vector<audit::Layer> unpacked_layers_of(store::Store& store, const image::Image& image) {
  const std::vector<std::string> commands = audit::steps_of(image.config);
  const bool history_matches_layers = commands.size() == image.layers.size();
  const std::vector<image::NodePtr> diffs = store::unpack_layers(store, image);
  std::vector<audit::Layer> layers;
  for (size_t i = 0; i < diffs.size(); ++i) {
    layers.push_back({.diff = diffs[i], .size = image.layers[i].size, .digest = image.layers[i].digest});
    if (history_matches_layers) layers.back().step = commands[i];
  }
  return layers;
}

audit::Inventory take_stored_inventory(store::Store& store, std::vector<audit::Layer> layers,
                                       image::Config config) {
  const auto open = [&store](const image::FileInfo& file) {
    return store.contents().open_file(file.content, file.size);
  };
  StoredFacts cache(store.index());
  return audit::take_inventory(std::move(layers), std::move(config), open, cache);
}

audit::Inventory take_image_inventory(const std::shared_ptr<store::Store>& store, const image::Image& image,
                                      audit::Hashing hashing, const audit::Inventory* known) {
  try {
    if (store::is_unpacked(*store, image)) {
      audit::Inventory inventory =
          take_stored_inventory(*store, unpacked_layers_of(*store, image), image.config);
      inventory.manifest_digest = image.manifest.digest;
      inventory.reopen = [store, reopen = inventory.reopen](const RootPath& path, const image::Node& file) {
        return reopen(path, file);
      };
      return inventory;
    }
  } catch (const Error& error) {
    // The layers may still be intact.
    if (error.kind() != ErrorKind::DamagedData) throw;
  }
  return audit::take_inventory(image, hashing, known);
}

}  // namespace slipway::driver
