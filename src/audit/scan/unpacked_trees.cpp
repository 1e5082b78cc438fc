// Scans unpacked file trees, such as the results of a build's steps, into an Inventory: the tree, and the
// facts about each file that an audit needs. The functions are declared in audit/inventory.hpp.

#include <fmt/core.h>

#include <map>

#include "audit/facts_encoding.hpp"
#include "audit/scan/scan.hpp"
#include "base/parallel.hpp"

namespace slipway::audit {
namespace {

using FilesByFactsKey = std::map<Digest, FileToExamine>;

// Returns a copy of the tree in which each regular file's `content` is its key in Inventory::facts, and adds
// the files to `files`. The key covers the content's hash, and the way in which a file at that path is
// examined. So content that occurs at many paths or in many layers is examined once, unless its paths call
// for different examinations.
image::NodePtr assign_facts_keys(const image::NodePtr& node, const std::string& path,
                                 FilesByFactsKey& files) {
  auto keyed_node = std::make_shared<image::Node>();
  keyed_node->info = node->info;
  if (node->info.type == image::FileType::Regular) {
    const Digest key =
        KeyHasher("file").add("content", node->info.content).add("way", examination_key(path)).finish();
    keyed_node->info.content = key;
    files.try_emplace(key, FileToExamine{.path = path, .info = node->info, .facts_key = key});
  }

  for (const auto& [name, child] : node->children) {
    const std::string child_path = fmt::format("{}/{}", path, name);
    keyed_node->children.emplace(name, assign_facts_keys(child, child_path, files));
  }
  return keyed_node;
}

void examine_unpacked_files(std::vector<FileToExamine> files, const OpenFile& open, Inventory& inventory) {
  const auto open_by_info = [&](const FileToExamine& file) { return open(file.info); };
  examine_files(std::move(files), open_by_info, inventory);
}

// A smaller file is read about as fast as its facts are looked up.
constexpr uint64_t kMinSizeForCachedFacts = 16 * kKiB;

std::string key_in_facts_cache(const FileToExamine& file) {
  return std::string(file.info.content.bytes()) + std::string(file.facts_key.bytes());
}

void examine_files_with_cache(std::vector<FileToExamine> files, const OpenFile& open, FactsCache& cache,
                              Inventory& inventory) {
  std::vector<FileToExamine> large_files;
  std::vector<FileToExamine> unknown_files;
  std::vector<std::string> keys;
  for (FileToExamine& file : files) {
    const bool is_large = file.info.size >= kMinSizeForCachedFacts;
    if (is_large) keys.push_back(key_in_facts_cache(file));
    (is_large ? large_files : unknown_files).push_back(std::move(file));
  }

  const std::vector<std::optional<std::string>> records = cache.find_all(keys);
  std::vector<std::unique_ptr<FileFacts>> decoded(records.size());
  parallel_for(records.size(), [&](size_t i) { decoded[i] = decode_facts(records[i].value_or("")); });
  for (size_t i = 0; i < records.size(); ++i) {
    if (decoded[i]) inventory.facts.emplace(large_files[i].facts_key, std::move(decoded[i]));
    if (!records[i]) unknown_files.push_back(large_files[i]);
  }
  examine_unpacked_files(std::move(unknown_files), open, inventory);

  std::map<std::string, std::string> new_records;
  for (size_t i = 0; i < records.size(); ++i) {
    if (records[i]) continue;
    const auto facts = inventory.facts.find(large_files[i].facts_key);
    new_records[keys[i]] = encode_facts(facts == inventory.facts.end() ? nullptr : facts->second.get());
  }
  if (!new_records.empty()) cache.save_all(new_records);
}

}  // namespace

Inventory take_inventory(std::vector<Layer> layers, image::Config config, const OpenFile& open,
                         FactsCache& cache) {
  Inventory inventory{.layers = std::move(layers), .config = std::move(config)};
  FilesByFactsKey distinct_files;
  for (Layer& layer : inventory.layers) layer.diff = assign_facts_keys(layer.diff, "", distinct_files);

  std::vector<FileToExamine> files;
  files.reserve(distinct_files.size());
  const auto contents_by_key = std::make_shared<std::map<Digest, Digest>>();
  for (auto& [key, file] : distinct_files) {
    contents_by_key->emplace_hint(contents_by_key->end(), key, file.info.content);
    files.push_back(std::move(file));
  }
  inventory.reopen = [contents_by_key, open](const RootPath& /*path*/, const image::Node& file) {
    image::FileInfo stored = file.info;
    stored.content = contents_by_key->at(file.info.content);
    return open(stored);
  };
  inventory.contents = contents_by_key;
  examine_files_with_cache(std::move(files), open, cache, inventory);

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
