#include "exporter/cutting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "image/tar_stream.hpp"

namespace slipway::exporter {
namespace {

using image::Node;
using image::NodePtr;

void visit_entries(const Node& directory, const std::string& path, const EntryVisitor& visit) {
  for (const auto& [name, node] : directory.children) {
    const std::string below = fmt::format("{}/{}", path, name);
    node->children.empty() ? visit(below, *node) : visit_entries(*node, below, visit);
  }
}

class Cutter {
 public:
  explicit Cutter(const std::function<size_t(const std::string&, const Node&)>& choose) : choose_(choose) {}

  std::map<size_t, NodePtr> cut(const NodePtr& node, const std::string& path) {
    if (node->children.empty() && !path.empty()) return {place(node, path)};
    std::map<size_t, std::shared_ptr<Node>> parts;
    for (const auto& [name, child] : node->children) {
      for (auto& [number, piece] : cut(child, fmt::format("{}/{}", path, name))) {
        if (!parts[number]) parts[number] = std::make_shared<Node>(Node{node->info, {}});
        parts[number]->children.emplace_hint(parts[number]->children.end(), name, std::move(piece));
      }
    }
    return {parts.begin(), parts.end()};
  }

 private:
  std::pair<size_t, NodePtr> place(const NodePtr& entry, const std::string& path) {
    const uint64_t group = entry->info.link_group;
    if (group == 0) return {choose_(path, *entry), entry};
    if (!groups_.contains(group)) groups_[group] = choose_(path, *entry);
    return {groups_[group], entry};
  }

  const std::function<size_t(const std::string&, const Node&)>& choose_;
  std::map<uint64_t, size_t> groups_;
};

}  // namespace

void for_each_entry(const NodePtr& diff, const EntryVisitor& visit) { visit_entries(*diff, "", visit); }

std::vector<NodePtr> cut_diff(const NodePtr& diff,
                              const std::function<size_t(const std::string&, const Node&)>& choose) {
  std::vector<NodePtr> parts;
  for (auto& [number, part] : Cutter(choose).cut(diff, "")) {
    parts.resize(number, image::empty_tree());
    parts.push_back(std::move(part));
  }
  return parts;
}

// Data that does not compress grows a little.
bool is_within(uint64_t tar_size, uint64_t limit) { return tar_size + tar_size / 200 + 4 * kKiB <= limit; }

std::vector<Part> split_by_size(const Part& whole, uint64_t limit) {
  if (is_within(image::tar_size_of(*whole.diff), limit)) return {whole};
  // The further names of a linked file go with the first, so that one pays for them.
  std::map<uint64_t, uint64_t> names;
  const auto with_directories = [](const std::string& path, const std::string& before) {
    const auto shared = std::ranges::mismatch(path, before).in1;
    return std::count(shared, path.end(), '/') * image::tar_size_of(image::FileInfo(), path.size());
  };
  for_each_entry(whole.diff, [&](const std::string& path, const Node& node) {
    if (node.info.link_group != 0)
      names[node.info.link_group] +=
          image::tar_size_of(image::FileInfo(), 2 * path.size()) + with_directories(path, "");
  });
  size_t number = 0;
  uint64_t filled = 0;
  std::string last;
  const std::vector<NodePtr> diffs = cut_diff(whole.diff, [&](const std::string& path, const Node& node) {
    const uint64_t own = image::tar_size_of(node.info, path.size()) + names[node.info.link_group];
    if (filled > 0 && !is_within(filled + own + with_directories(path, last), limit)) {
      ++number;
      filled = 0;
      last.clear();
    }
    filled += own + with_directories(path, std::exchange(last, path));
    return number;
  });
  std::vector<Part> parts;
  parts.reserve(diffs.size());
  for (const NodePtr& diff : diffs)
    parts.push_back({fmt::format("{} ({} of {})", whole.name, parts.size() + 1, diffs.size()), diff});
  return parts;
}

}  // namespace slipway::exporter
