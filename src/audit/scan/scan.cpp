// Steps that the audit's scanners share: examining files in parallel to fill an Inventory (a file tree with
// facts about its files), and stacking an image's layers into one tree.

#include "audit/scan/scan.hpp"

#include <algorithm>
#include <mutex>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "base/units.hpp"
#include "gpu/file_bytes.hpp"

namespace slipway::audit {
namespace {

// Opens the file only when examine_file() asks for its bytes.
std::unique_ptr<FileFacts> open_and_examine(const FileToExamine& file,
                                            const std::function<Fd(const FileToExamine&)>& open) {
  Fd descriptor;
  const auto open_once = [&]() -> const Fd& {
    if (!descriptor) descriptor = open(file);
    return descriptor;
  };
  const auto read_prefix = [&](uint64_t count) {
    return gpu::FileBytes(open_once(), file.info.size).read(0, count);
  };
  return examine_file(
      file.path,
      {.size = file.info.size, .read_prefix = read_prefix, .open = open_once, .can_be_read_again = true});
}

}  // namespace

void examine_files(std::vector<FileToExamine> files, const std::function<Fd(const FileToExamine&)>& open,
                   Inventory& inventory) {
  // The large files go first, from the largest on, so that all threads finish at about the same time.
  const auto size_of = [](const FileToExamine& file) { return file.info.size; };
  const auto small_files = std::partition(files.begin(), files.end(),
                                          [&](const FileToExamine& file) { return size_of(file) > kMiB; });
  std::ranges::sort(files.begin(), small_files, std::greater(), size_of);

  const bool is_host_directory = !inventory.directory.empty();
  std::mutex inventory_mutex;
  parallel_for(files.size(), [&](size_t i) {
    throw_if_interrupted();
    const FileToExamine& file = files[i];
    try {
      std::unique_ptr<FileFacts> facts = open_and_examine(file, open);
      if (!facts) return;
      const std::lock_guard lock(inventory_mutex);
      inventory.facts.emplace(file.facts_key, std::move(facts));
    } catch (const Error& error) {
      if (error.fault() != Fault::Host || !is_host_directory) throw;
      const std::lock_guard lock(inventory_mutex);
      inventory.unreadable_paths.push_back(file.path);
    }
  });

  // The report must not depend on the timing of the threads.
  std::ranges::sort(inventory.unreadable_paths);
}

image::NodePtr apply_layers(const std::vector<Layer>& layers) {
  image::NodePtr tree = image::empty_tree();
  for (const Layer& layer : layers) tree = image::apply_diff(tree, layer.diff);
  return tree;
}

Inventory lower_layers_of(const Inventory& inventory, size_t layer_count, image::Config config) {
  Inventory lower = inventory;
  lower.layers.resize(layer_count);
  lower.root = apply_layers(lower.layers);
  lower.config = std::move(config);
  return lower;
}

}  // namespace slipway::audit
