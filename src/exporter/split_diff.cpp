// Splits a diff (a tree of added, changed and deleted files) into parts that can each become a layer, either
// as the caller chooses or by size. The unit of splitting is the leaf: a file, a deletion or an empty
// directory. All paths of a hard-linked file, which share a `link_group` number, stay in one part.

#include "exporter/split_diff.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/units.hpp"
#include "image/tar_stream.hpp"

namespace slipway::exporter {
namespace {

using image::Node;
using image::NodePtr;

void visit_leaves(const Node& directory, const std::string& path, const LeafVisitor& visit) {
  for (const auto& [name, child] : directory.children) {
    const std::string child_path = fmt::format("{}/{}", path, name);
    if (child->children.empty()) {
      visit(child_path, *child);
    } else {
      visit_leaves(*child, child_path, visit);
    }
  }
}

// Maps the index of a part to the part's share of one subtree. Parts without a share are absent.
using SubtreeByPart = std::map<size_t, NodePtr>;

class DiffSplitter {
 public:
  explicit DiffSplitter(const PartChooser& choose_part) : choose_part_(choose_part) {}

  // The root has the empty path, and is never a leaf.
  SubtreeByPart split(const NodePtr& node, const std::string& path) {
    const bool is_leaf = node->children.empty() && !path.empty();
    if (is_leaf) return {{part_of_leaf(path, *node), node}};

    // Each part that has a share of any child gets its own copy of this directory.
    std::map<size_t, std::shared_ptr<Node>> directory_by_part;
    for (const auto& [name, child] : node->children) {
      for (auto& [part, subtree] : split(child, fmt::format("{}/{}", path, name))) {
        std::shared_ptr<Node>& directory = directory_by_part[part];
        if (!directory) directory = std::make_shared<Node>(Node{.info = node->info});
        // The names arrive in sorted order, so each name belongs at the end.
        directory->children.emplace_hint(directory->children.end(), name, std::move(subtree));
      }
    }
    return {directory_by_part.begin(), directory_by_part.end()};
  }

 private:
  // All paths of a hard-linked file must share a layer. In separate layers they would become separate files.
  size_t part_of_leaf(const std::string& path, const Node& leaf) {
    const uint64_t link_group = leaf.info.link_group;
    if (link_group == 0) return choose_part_(path, leaf);

    if (!part_by_link_group_.contains(link_group)) part_by_link_group_[link_group] = choose_part_(path, leaf);
    return part_by_link_group_[link_group];
  }

  const PartChooser& choose_part_;
  std::map<uint64_t, size_t> part_by_link_group_;
};

// The tar size of the ancestor directories that `path` does not share with `previous_path`.
uint64_t new_directories_size(const NodePtr& diff, const std::string& path,
                              const std::string& previous_path) {
  const auto shared_length =
      static_cast<size_t>(std::ranges::mismatch(path, previous_path).in1 - path.begin());
  uint64_t size = 0;
  size_t slash = path.find('/', std::max<size_t>(shared_length, 1));
  for (; slash != std::string::npos; slash = path.find('/', slash + 1)) {
    size += image::tar_size_of(image::find(diff, RootPath(path.substr(0, slash)))->info, slash);
  }
  return size;
}

// Assigns leaves to parts greedily: a new part starts when the next leaf would not fit in the current part.
class SizeBasedChooser {
 public:
  SizeBasedChooser(const NodePtr& diff, uint64_t max_layer_size)
      : diff_(diff), max_layer_size_(max_layer_size) {
    for_each_leaf(diff, [this](const std::string& path, const Node& leaf) { count_hard_link(path, leaf); });
  }

  size_t choose_part(const std::string& path, const Node& leaf) {
    const uint64_t links_size = links_by_group_[leaf.info.link_group].size;
    const uint64_t leaf_size = image::tar_size_of(leaf.info, path.size()) + links_size;

    const uint64_t size_with_leaf =
        part_size_ + leaf_size + new_directories_size(diff_, path, previous_path_);
    if (part_size_ > 0 && !fits_in_layer(size_with_leaf, max_layer_size_)) start_next_part();

    part_size_ += leaf_size + new_directories_size(diff_, path, previous_path_);
    previous_path_ = path;
    return part_index_;
  }

 private:
  // The paths of one hard-linked file.
  struct Links {
    const image::FileInfo* first_file = nullptr;
    size_t longest_path = 0;
    uint64_t size = 0;  // in the archive, apart from the data of the first path
  };

  // All paths of a hard-linked file follow the first path into its part. The first path must therefore
  // reserve room for every path's header and directories.
  void count_hard_link(const std::string& path, const Node& leaf) {
    if (leaf.info.link_group == 0) return;
    Links& links = links_by_group_[leaf.info.link_group];
    if (links.first_file == nullptr) links.first_file = &leaf.info;

    // A link's header also holds an earlier path. A path whose metadata differs is written with its own data.
    image::FileInfo entry = leaf.info;
    if (entry == *links.first_file) entry.size = 0;
    links.size +=
        image::tar_size_of(entry, path.size() + links.longest_path) + new_directories_size(diff_, path, "");
    links.longest_path = std::max(links.longest_path, path.size());
  }

  void start_next_part() {
    ++part_index_;
    part_size_ = 0;
    previous_path_.clear();
  }

  NodePtr diff_;
  uint64_t max_layer_size_;
  std::map<uint64_t, Links> links_by_group_;

  // The part that is being filled, its estimated tar size, and its latest leaf.
  size_t part_index_ = 0;
  uint64_t part_size_ = 0;
  std::string previous_path_;
};

}  // namespace

void for_each_leaf(const NodePtr& diff, const LeafVisitor& visit) { visit_leaves(*diff, "", visit); }

std::vector<NodePtr> split_diff(const NodePtr& diff, const PartChooser& choose_part) {
  std::vector<NodePtr> parts;
  for (auto& [index, part] : DiffSplitter(choose_part).split(diff, "")) {
    // The indexes ascend, so the resize only adds empty diffs for the skipped indexes.
    parts.resize(index, image::empty_tree());
    parts.push_back(std::move(part));
  }
  return parts;
}

bool fits_in_layer(uint64_t tar_size, uint64_t max_layer_size) {
  // Compression makes incompressible data slightly larger.
  // The margin for that growth, and for the archive's end marker, is 0.5% and 4 KiB.
  const uint64_t margin = tar_size / 200 + 4 * kKiB;
  return tar_size + margin <= max_layer_size;
}

std::vector<DiffPart> split_by_size(const DiffPart& original, uint64_t max_layer_size) {
  if (fits_in_layer(image::tar_size_of(*original.diff), max_layer_size)) return {original};

  SizeBasedChooser chooser(original.diff, max_layer_size);
  const auto choose_part = [&](const std::string& path, const Node& leaf) {
    return chooser.choose_part(path, leaf);
  };
  const std::vector<NodePtr> diffs = split_diff(original.diff, choose_part);

  std::vector<DiffPart> parts;
  parts.reserve(diffs.size());
  for (size_t i = 0; i < diffs.size(); ++i) {
    const std::string name = fmt::format("{} ({} of {})", original.name, i + 1, diffs.size());
    parts.push_back({.name = name, .diff = diffs[i]});
  }
  return parts;
}

}  // namespace slipway::exporter
