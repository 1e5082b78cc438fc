// Finds the files to remove and the binaries to prune, in all layers.
//
// A binary is edited by its content and not by its path. So hard links stay equal to each other, and a copy
// that a later layer hides shrinks too.

#include "driver/slim/slim_plan.hpp"

#include <mutex>
#include <set>

#include "base/parallel.hpp"
#include "driver/slim/licensed_files.hpp"
#include "driver/slim/per_gpu_files.hpp"

namespace slipway::driver {
namespace {

// Each thread holds a whole module in memory, which may have hundreds of megabytes.
constexpr unsigned kMostPruningThreads = 4;

struct BinaryToPrune {
  image::FileInfo file;
  const audit::FileFacts* facts = nullptr;
};

// Also fills in the members of `plan` that concern licences.
std::vector<BinaryToPrune> find_binaries_to_prune(const std::vector<audit::Layer>& layers,
                                                  const audit::Inventory& inventory,
                                                  const gpu::KeptCode& kept,
                                                  const std::vector<std::string>& also, SlimPlan& plan) {
  const audit::Packages packages(inventory);
  LicensedFiles licensed(packages, also);
  std::map<Digest, BinaryToPrune> by_content;
  std::set<Digest> licensed_contents;

  for (size_t i = 0; i < layers.size(); ++i) {
    image::walk(inventory.layers[i].diff, [&](const RootPath& path, const image::Node& node) {
      const audit::FileFacts* facts = inventory.facts_of(node);
      if (facts == nullptr || facts->code.empty() || plan.removed.contains(path)) return;
      const bool must_stay = licensed.must_stay_unchanged(path, *facts);
      const uint64_t bytes = prunable_bytes(*facts, kept);
      if (bytes == 0) return;

      // The inventory's trees have other digests than the store's.
      const image::FileInfo& file = image::find(layers[i].diff, path)->info;
      by_content.try_emplace(file.content, BinaryToPrune{file, facts});
      if (must_stay && licensed_contents.insert(file.content).second) {
        plan.licensed_bytes[licensed.name_of(path)] += bytes;
      }
    });
  }
  plan.unused_patterns = licensed.unused_exceptions();

  std::vector<BinaryToPrune> binaries;
  for (const auto& [content, binary] : by_content) {
    if (!licensed_contents.contains(content)) binaries.push_back(binary);
  }
  return binaries;
}

}  // namespace

image::NodePtr SlimPlan::apply_to(const image::NodePtr& tree) const {
  image::TreeEditor editor(tree);
  image::walk(tree, [&](const RootPath& path, const image::Node& node) {
    if (removed.contains(path)) {
      editor.remove(path);
    } else if (node.info.type == image::FileType::Regular && pruned.contains(node.info.content)) {
      image::FileInfo info = node.info;
      info.size = pruned.at(node.info.content).size;
      info.content = pruned.at(node.info.content).content;
      editor.put(path, image::make_node(info));
    }
  });
  return editor.finish();
}

SlimPlan plan_slimming(store::Store& store, const std::vector<audit::Layer>& layers,
                       const audit::Inventory& inventory, const gpu::KeptCode& kept,
                       const std::vector<std::string>& also) {
  SlimPlan plan{.removed = find_files_of_other_gpus(inventory, kept)};
  const std::vector<BinaryToPrune> binaries = find_binaries_to_prune(layers, inventory, kept, also, plan);

  std::mutex mutex;
  const auto prune_nth = [&](size_t i) {
    const std::optional<PrunedFile> pruned = prune_file(store, binaries[i].file, *binaries[i].facts, kept);
    const std::lock_guard lock(mutex);
    if (pruned) plan.pruned.emplace(binaries[i].file.content, *pruned);
  };
  parallel_for(binaries.size(), prune_nth, std::min(usable_cores(), kMostPruningThreads));
  return plan;
}

}  // namespace slipway::driver
