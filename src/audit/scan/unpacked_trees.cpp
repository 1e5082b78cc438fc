// Scans unpacked file trees, such as the results of a build's steps, into an Inventory: the tree, and the
// facts about each file that an audit needs. The functions are declared in audit/inventory.hpp.

#include <fmt/core.h>

#include <map>

#include "audit/facts_encoding.hpp"
#include "audit/scan/scan.hpp"
#include "base/parallel.hpp"

namespace slipway::audit {
namespace {

// Returns the tree with each examined file's key in Inventory::facts in place of its `content`, and appends
// those files to `files`. The key covers the content's hash, and the way in which a file at that path is
// examined. So content that occurs at many paths or in many layers is examined once, unless its paths call
// for different examinations. Most files are source code, which is not examined, and whose nodes stay as they
// are.
image::NodePtr assign_facts_keys(const image::NodePtr& node, const std::string& path,
                                 std::vector<FileToExamine>& files) {
  if (node->info.type == image::FileType::Regular) {
    const std::string way = examination_key(path);
    if (way.empty()) return node;
    image::FileInfo keyed_info = node->info;
    keyed_info.content = KeyHasher("file").add("content", node->info.content).add("way", way).finish();
    files.push_back({.path = path, .info = node->info, .facts_key = keyed_info.content});
    return image::make_node(std::move(keyed_info));
  }

  auto keyed_node = std::make_shared<image::Node>(*node);
  for (const auto& [name, child] : node->children) {
    image::NodePtr keyed_child = assign_facts_keys(child, fmt::format("{}/{}", path, name), files);
    if (keyed_child != child) keyed_node->children[name] = std::move(keyed_child);
  }
  return keyed_node;
}

void examine_unpacked_files(std::vector<FileToExamine> files, const OpenFile& open, Inventory& inventory) {
  const auto open_by_info = [&](const FileToExamine& file) { return open(file.info); };
  examine_files(std::move(files), open_by_info, inventory);
}

std::string key_in_facts_cache(const FileToExamine& file) {
  return std::string(file.info.content.bytes()) + std::string(file.facts_key.bytes());
}

void examine_files_with_cache(const std::vector<FileToExamine>& files, const OpenFile& open,
                              FactsCache& cache, Inventory& inventory) {
  std::vector<std::string> keys;
  keys.reserve(files.size());
  for (const FileToExamine& file : files) keys.push_back(key_in_facts_cache(file));

  const std::vector<std::optional<std::string>> records = cache.find_all(keys);
  std::vector<std::unique_ptr<FileFacts>> decoded(records.size());
  parallel_for(records.size(), [&](size_t i) { decoded[i] = decode_facts(records[i].value_or("")); });
  std::vector<FileToExamine> unknown_files;
  for (size_t i = 0; i < records.size(); ++i) {
    if (decoded[i]) inventory.facts.emplace(files[i].facts_key, std::move(decoded[i]));
    if (!records[i]) unknown_files.push_back(files[i]);
  }
  examine_unpacked_files(std::move(unknown_files), open, inventory);

  std::map<std::string, std::string> new_records;
  for (size_t i = 0; i < records.size(); ++i) {
    if (records[i]) continue;
    const auto facts = inventory.facts.find(files[i].facts_key);
    new_records[keys[i]] = encode_facts(facts == inventory.facts.end() ? nullptr : facts->second.get());
  }
  if (!new_records.empty()) cache.save_all(new_records);
}

}  // namespace

Inventory take_inventory(std::vector<Layer> layers, image::Config config, const OpenFile& open,
                         FactsCache& cache) {
  Inventory inventory{.layers = std::move(layers), .config = std::move(config)};
  std::vector<std::vector<FileToExamine>> files_by_layer(inventory.layers.size());
  parallel_for(inventory.layers.size(), [&](size_t i) {
    inventory.layers[i].diff = assign_facts_keys(inventory.layers[i].diff, "", files_by_layer[i]);
  });

  std::vector<FileToExamine> distinct_files;
  const auto contents_by_key = std::make_shared<std::map<Digest, Digest>>();
  for (std::vector<FileToExamine>& files : files_by_layer) {
    for (FileToExamine& file : files) {
      const bool is_new = contents_by_key->emplace(file.facts_key, file.info.content).second;
      if (is_new) distinct_files.push_back(std::move(file));
    }
  }
  inventory.contents = contents_by_key;
  inventory.reopen = [contents_by_key, open](const RootPath& /*path*/, const image::Node& file) {
    image::FileInfo stored = file.info;
    const auto entry = contents_by_key->find(file.info.content);
    if (entry != contents_by_key->end()) stored.content = entry->second;
    return open(stored);
  };
  examine_files_with_cache(distinct_files, open, cache, inventory);

  inventory.root = apply_layers(inventory.layers);
  return inventory;
}

Inventory take_package_inventory(image::NodePtr tree, const OpenFile& open) {
  Inventory inventory{.root = std::move(tree)};
  std::vector<FileToExamine> files;
  image::walk(inventory.root, [&](const RootPath& path, const image::Node& node) {
    if (node.info.type != image::FileType::Regular || !is_metadata_file(path.str())) return;
    files.push_back({.path = path.str(), .info = node.info, .facts_key = node.info.content});
  });
  examine_unpacked_files(std::move(files), open, inventory);
  return inventory;
}

}  // namespace slipway::audit
