#include "exporter/package_layers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "exporter/fixed_times.hpp"

namespace slipway::exporter {
namespace {

constexpr uint64_t kSmallestAlone = 128 * kKiB;
constexpr size_t kSharedParts = 16;

// /opt/python, /usr/share/slipway, /var/lib/dpkg.
std::string top_directory_of(const std::string& path) {
  const size_t depth = path.starts_with("/usr/") || path.starts_with("/var/") ? 3 : 2;
  size_t end = 0;
  for (size_t i = 0; i < depth && path.find('/', end + 1) != std::string::npos; ++i)
    end = path.find('/', end + 1);
  return end == 0 ? "/" : path.substr(0, end);
}

}  // namespace

std::vector<Part> cut_by_package(const image::NodePtr& diff, const OwnerOf& owner_of, size_t room) {
  const auto group_of = [&](const std::string& path, const image::Node& node) {
    // uv, and Python itself, write bytecode that no package lists.
    const std::string owner = node.info.type == image::FileType::Deleted ? "" : owner_of(source_of(path));
    return owner.empty() ? top_directory_of(path) : owner;
  };
  std::map<std::string, uint64_t> sizes;
  for_each_entry(diff, [&](const std::string& path, const image::Node& node) {
    sizes[group_of(path, node)] += node.info.size;
  });
  std::vector<std::pair<std::string, uint64_t>> ranked(sizes.begin(), sizes.end());
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<std::string, uint64_t>::second);

  const size_t shared = std::clamp<size_t>(room / 4, 1, kSharedParts);
  std::vector<Part> parts;
  std::map<std::string, size_t> numbers;
  for (const auto& [name, size] : ranked) {
    if (size < kSmallestAlone || parts.size() + shared >= room) break;
    numbers[name] = parts.size();
    parts.push_back({name});
  }
  const size_t first_shared = parts.size();
  for (size_t i = 0; i < shared; ++i) parts.push_back({fmt::format("small packages, group {}", i + 1)});
  for (const auto& entry : ranked)
    numbers.emplace(entry.first, first_shared + Digest::of(entry.first).prefix() % shared);

  const std::vector<image::NodePtr> diffs = cut_diff(
      diff,
      [&](const std::string& path, const image::Node& node) { return numbers.at(group_of(path, node)); });
  for (size_t i = 0; i < diffs.size(); ++i) parts[i].diff = diffs[i];
  std::erase_if(parts, [](const Part& part) { return !part.diff || part.diff->children.empty(); });
  return parts;
}

}  // namespace slipway::exporter
