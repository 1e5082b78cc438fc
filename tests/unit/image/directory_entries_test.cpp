#include "image/directory_entries.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "image/tree.hpp"

namespace slipway::image {
namespace {

using ReferenceMap = std::map<std::string, NodePtr>;

// Names that have different nodes in the two maps.
std::vector<std::string> changed_names(const ReferenceMap& before, const ReferenceMap& after) {
  std::set<std::string> names;
  for (const auto& [name, node] : before) {
    if (!after.contains(name) || after.at(name) != node) names.insert(name);
  }
  for (const auto& [name, node] : after) {
    if (!before.contains(name)) names.insert(name);
  }
  return {names.begin(), names.end()};
}

TEST(DirectoryEntries, BehavesLikeAMapAndLeavesItsCopiesAlone) {
  std::minstd_rand random(1);
  DirectoryEntries entries;
  ReferenceMap reference;
  for (int round = 0; round < 60; ++round) {
    const DirectoryEntries old_entries = entries;
    const ReferenceMap old_reference = reference;
    for (auto edits = random() % 150; edits > 0; --edits) {
      const std::string name = std::to_string(random() % 900);
      const NodePtr node = empty_tree();
      // The late rounds only erase, so that whole chunks disappear.
      const auto kind = round < 30 ? random() % 3 : 0;
      if (kind == 0) {
        entries.erase(name);
        reference.erase(name);
      } else if (kind == 1) {
        entries.emplace(name, node);
        reference.emplace(name, node);
      } else {
        entries[name] = node;
        reference[name] = node;
      }
      ASSERT_EQ(entries.contains(name), reference.contains(name));
    }

    const std::vector<DirectoryEntries::Entry> in_order(reference.begin(), reference.end());
    ASSERT_EQ(std::vector(entries.begin(), entries.end()), in_order);
    ASSERT_EQ(entries.size(), reference.size());
    ASSERT_EQ(ReferenceMap(old_entries.begin(), old_entries.end()), old_reference);

    std::vector<std::string> visited;
    old_entries.for_each_change(entries,
                                [&](const std::string& name, auto&, auto&) { visited.push_back(name); });
    ASSERT_EQ(visited, changed_names(old_reference, reference));
  }
}

TEST(DirectoryEntries, AChangedCopySharesNearlyAllEntries) {
  DirectoryEntries original;
  for (int i = 10'000; i < 20'000; ++i) original.emplace(std::to_string(i), nullptr);
  DirectoryEntries copy = original;
  copy["15000 and a half"] = empty_tree();

  size_t shared = 0;
  for (const DirectoryEntries::Entry& entry : original) shared += &*copy.find(entry.first) == &entry ? 1 : 0;
  EXPECT_GT(shared, 9'800U);
}

}  // namespace
}  // namespace slipway::image
