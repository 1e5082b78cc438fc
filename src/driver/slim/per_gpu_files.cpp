// Chooses the per-GPU files that slimming removes.
//
// A file goes if its path names only other GPUs, unless its content says otherwise. Even such a file stays if
// a link leads to the file, or if its directory would be left with no kernels at all.

#include "driver/slim/per_gpu_files.hpp"

#include <algorithm>
#include <set>

#include "audit/rules/coverage/kernel_directories.hpp"

namespace slipway::driver {
namespace {

using image::FileType;

class PerGpuFiles {
 public:
  PerGpuFiles(const audit::Inventory& inventory, const gpu::KeptCode& kept)
      : inventory_(inventory), kept_(kept), directories_(inventory) {}

  std::map<RootPath, std::string> find_removable() {
    for (const audit::Layer& layer : inventory_.layers) {
      image::walk(layer.diff, [&](const RootPath& path, const image::Node& node) { visit(path, node); });
    }
    for (const RootPath& path : needed_) removable_.erase(path);
    std::erase_if(removable_, [&](const auto& file) { return has_other_file_in_some_layer(file.first); });
    keep_one_gpu_in_each_directory();
    keep_targets_of_symlinks();
    return std::move(removable_);
  }

 private:
  bool keeps_any(const std::vector<gpu::Target>& targets) const {
    return std::ranges::any_of(targets, [&](const gpu::Target& target) { return kept_.keeps({target}); });
  }

  bool keeps_any(const gpu::CodeList& code) const {
    const auto is_kept = [&](const auto& entry) { return kept_.keeps(entry.first); };
    return code.unreadable || std::ranges::any_of(code.entries, is_kept);
  }

  void visit(const RootPath& path, const image::Node& node) {
    if (node.info.type == FileType::Deleted) return;
    if (node.info.type == FileType::HardLinkToLower) needed_.emplace(*node.info.target);

    const audit::FileFacts* facts = inventory_.facts_of(node);
    std::vector<gpu::Target> targets;
    if (facts != nullptr && facts->kpack_archive) {
      for (const std::string& name : facts->kpack_archive->targets) targets.push_back(gpu::amd_target(name));
    } else if (const std::optional<audit::KernelFile> file = directories_.locate(path)) {
      // The source trees of rocBLAS and its kin have a directory "library" too.
      const std::string& inner_path = file->path_in_directory;
      if (inner_path.starts_with("/src/") || inner_path.starts_with("/include/")) return;
      targets = audit::amd_targets_in_path(inner_path);
    }
    if (targets.empty()) return;

    const bool has_kept_code = facts != nullptr && keeps_any(facts->code);
    if (node.is_directory() || keeps_any(targets) || has_kept_code) {
      needed_.insert(path);
    } else {
      removable_[path] = targets.front().processor;
      removable_nodes_.insert(&node);
    }
  }

  // A path is removed from all layers.
  bool has_other_file_in_some_layer(const RootPath& path) const {
    return std::ranges::any_of(inventory_.layers, [&](const audit::Layer& layer) {
      const image::NodePtr node = image::find(layer.diff, path);
      return node && node->info.type != FileType::Deleted && !removable_nodes_.contains(node.get());
    });
  }

  // The library then fails on the named GPUs as it did before, and the audit still reports the gap.
  // If any file of such a directory is in doubt, the whole directory stays.
  void keep_one_gpu_in_each_directory() {
    std::set<RootPath> served;
    std::set<RootPath> in_doubt;
    for (const RootPath& path : needed_) {
      const std::optional<RootPath> directory = directory_of_kernels(path);
      if (!directory) continue;
      const bool names_kept_gpu =
          keeps_any(audit::amd_targets_in_path(path.str().substr(directory->str().size())));
      (names_kept_gpu ? served : in_doubt).insert(*directory);
    }

    std::map<RootPath, std::map<std::string, uint64_t>> sizes;  // by directory, and by GPU
    for (const auto& [path, processor] : removable_) {
      const std::optional<RootPath> directory = directory_of_kernels(path);
      if (!directory || served.contains(*directory)) continue;
      const uint64_t size = inventory_.find(path)->info.size;
      sizes[*directory][processor] += size;
      if (size == 0) in_doubt.insert(*directory);
    }

    for (const auto& [directory, size_by_gpu] : sizes) {
      const auto smallest =
          std::ranges::min_element(size_by_gpu, {}, [](const auto& gpu) { return gpu.second; });
      std::erase_if(removable_, [&, &unserved = directory](const auto& file) {
        const bool stays = in_doubt.contains(unserved) || file.second == smallest->first;
        return stays && directory_of_kernels(file.first) == unserved;
      });
    }
  }

  // Unset unless the final image has a file at `path`, which names a GPU and holds kernels.
  std::optional<RootPath> directory_of_kernels(const RootPath& path) const {
    const std::optional<audit::KernelFile> file = directories_.locate(path);
    if (!file || file->is_tuning || audit::amd_targets_in_path(file->path_in_directory).empty())
      return std::nullopt;
    const image::NodePtr node = inventory_.find(path);
    if (!node || node->is_directory()) return std::nullopt;
    return file->directory;
  }

  // Users link one GPU's name to the files of another GPU, in order to run an unsupported GPU.
  void keep_targets_of_symlinks() {
    std::vector<RootPath> links;
    image::walk(inventory_.root, [&](const RootPath& path, const image::Node& node) {
      if (node.info.type != FileType::Symlink || removable_.contains(path)) return;
      const std::vector<gpu::Target> named = audit::amd_targets_in_path(path.name());
      if (named.empty() || keeps_any(named)) links.push_back(path);
    });

    while (!links.empty() && !removable_.empty()) {
      const RootPath link = links.back();
      links.pop_back();
      const std::optional<RootPath> target = follow_once(link);
      if (!target) continue;
      if (!removable_.contains(*target) && audit::amd_targets_in_path(target->str()).empty()) continue;

      // The target may be a directory, and may be or hold further symlinks.
      for (auto file = removable_.lower_bound(*target);
           file != removable_.end() && file->first.str().starts_with(target->str());) {
        if (!target->contains(file->first)) {
          ++file;
          continue;
        }
        links.push_back(file->first);
        file = removable_.erase(file);
      }
    }
  }

  // Unset unless `path` is a symlink.
  std::optional<RootPath> follow_once(const RootPath& path) const {
    const image::NodePtr link = image::find(inventory_.root, path);
    if (!link || link->info.type != FileType::Symlink) return std::nullopt;
    const RootPath target = path.parent().resolve(*link->info.target);
    return inventory_.resolve(target.parent()) / target.name();
  }

  const audit::Inventory& inventory_;
  const gpu::KeptCode& kept_;
  audit::KernelDirectories directories_;
  std::map<RootPath, std::string> removable_;
  std::set<const image::Node*> removable_nodes_;
  std::set<RootPath> needed_;  // paths at which some layer has a file that must stay
};

}  // namespace

std::map<RootPath, std::string> find_files_of_other_gpus(const audit::Inventory& inventory,
                                                         const gpu::KeptCode& kept) {
  return PerGpuFiles(inventory, kept).find_removable();
}

}  // namespace slipway::driver
