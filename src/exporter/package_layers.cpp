// Divides a build's diff (the tree of files that it added, changed or deleted) into parts, each of which
// becomes a layer. A large package gets a part of its own, and the small packages share a few parts. A "leaf"
// is a node of the diff without children: a file, a deletion or an empty directory.

#include "exporter/package_layers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/digest.hpp"
#include "base/units.hpp"
#include "exporter/bytecode.hpp"

namespace slipway::exporter {
namespace {

// A package below this size always shares a part. A lower threshold leaves more layers unchanged by an
// update, but gives more tiny layers.
constexpr uint64_t kMinSizeForOwnPart = 128 * kKiB;

// The small packages get a quarter of the available parts, up to this number.
// More shared parts make each shared part smaller, but leave fewer parts for large packages.
constexpr size_t kMaxSharedParts = 16;

struct PackageSize {
  std::string name;
  uint64_t size = 0;
};

// The parts of a split before they have files, and the index of each package's part.
struct PartAssignment {
  std::vector<DiffPart> parts;
  std::map<std::string, size_t> part_by_package;
};

// Returns the ancestor directory that stands in for the package of an unowned file.
// That directory has two components, as in /opt/python. Under /usr and /var it has three, as in
// /usr/share/slipway and /var/lib/dpkg. A file that is closer to the root gets its parent directory.
std::string grouping_directory(const std::string& path) {
  const bool is_system_directory = path.starts_with("/usr/") || path.starts_with("/var/");
  const size_t max_depth = is_system_directory ? 3 : 2;

  size_t length = 0;
  for (size_t depth = 0; depth < max_depth; ++depth) {
    const size_t next_slash = path.find('/', length + 1);
    if (next_slash == std::string::npos) break;
    length = next_slash;
  }

  if (length == 0) return "/";
  return path.substr(0, length);
}

std::string package_of_leaf(const std::string& path, const image::Node& leaf,
                            const PackageOwnerLookup& owner_of) {
  if (leaf.info.type == image::FileType::Deleted) return grouping_directory(path);

  // uv and Python write .pyc files that no package lists. Such a file belongs to the package of its source.
  std::string owner = owner_of(python_source_path(path));
  if (owner.empty()) return grouping_directory(path);
  return owner;
}

// Packages of equal size are ordered by name, so that the result is deterministic.
std::vector<PackageSize> packages_by_descending_size(const image::NodePtr& diff,
                                                     const PackageOwnerLookup& owner_of) {
  std::map<std::string, uint64_t> size_by_name;
  for_each_leaf(diff, [&](const std::string& path, const image::Node& leaf) {
    size_by_name[package_of_leaf(path, leaf, owner_of)] += leaf.info.size;
  });

  std::vector<PackageSize> packages;
  packages.reserve(size_by_name.size());
  for (const auto& [name, size] : size_by_name) packages.push_back({.name = name, .size = size});
  std::ranges::stable_sort(packages, std::greater(), &PackageSize::size);
  return packages;
}

// `packages` must be sorted by descending size.
PartAssignment assign_parts(const std::vector<PackageSize>& packages, size_t max_parts) {
  const size_t shared_part_count = std::clamp<size_t>(max_parts / 4, 1, kMaxSharedParts);
  PartAssignment assignment;
  std::vector<DiffPart>& parts = assignment.parts;

  for (const PackageSize& package : packages) {
    const bool has_free_part = parts.size() + shared_part_count < max_parts;
    if (!has_free_part || package.size < kMinSizeForOwnPart) break;
    assignment.part_by_package[package.name] = parts.size();
    parts.push_back({.name = package.name});
  }

  const size_t first_shared_part = parts.size();
  for (size_t i = 0; i < shared_part_count; ++i) {
    parts.push_back({.name = fmt::format("small packages, group {}", i + 1)});
  }
  for (const PackageSize& package : packages) {
    if (assignment.part_by_package.contains(package.name)) continue;
    const uint64_t name_hash = Digest::of(package.name).prefix();
    assignment.part_by_package[package.name] = first_shared_part + name_hash % shared_part_count;
  }
  return assignment;
}

}  // namespace

std::vector<DiffPart> split_by_package(const image::NodePtr& diff, const PackageOwnerLookup& owner_of,
                                       size_t max_parts) {
  PartAssignment assignment = assign_parts(packages_by_descending_size(diff, owner_of), max_parts);

  const auto choose_part = [&](const std::string& path, const image::Node& leaf) {
    return assignment.part_by_package.at(package_of_leaf(path, leaf, owner_of));
  };
  const std::vector<image::NodePtr> diffs = split_diff(diff, choose_part);

  // A part can be empty, for example if no package's name hashes to the part.
  std::vector<DiffPart> parts = std::move(assignment.parts);
  for (size_t i = 0; i < diffs.size(); ++i) parts[i].diff = diffs[i];
  std::erase_if(parts, [](const DiffPart& part) { return !part.diff || part.diff->children.empty(); });
  return parts;
}

}  // namespace slipway::exporter
