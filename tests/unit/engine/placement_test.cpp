#include "engine/copy/placement.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "trees.hpp"

namespace slipway::engine {
namespace {

constexpr int64_t kStepTime = 500;

Placement placement_in(const image::NodePtr& tree, const Destination& destination) {
  return {tree, destination, Digest::of("a step"), kStepTime};
}

// Copies the entry called "src" of `source` into `tree`.
image::NodePtr copied(const image::NodePtr& tree, const image::NodePtr& source,
                      const Destination& destination) {
  Placement placement = placement_in(tree, destination);
  placement.copy({.name = "src", .node = source->child("src")});
  return placement.finish();
}

TEST(Placement, FollowsTheRulesOfCopy) {
  struct Case {
    const char* rule;
    Entries tree;
    Entries source;
    std::string destination;
    Entries expected;  // empty if the copy must be refused
  };
  const std::vector<Case> cases{
      {"a file becomes the destination", {}, {"src=1"}, "/a/b", {"a/b=1"}},
      {"a trailing slash makes a directory", {}, {"src=1"}, "/a/b/", {"a/b/src=1"}},
      {"a file goes into an existing directory", {"a/"}, {"src=1"}, "/a", {"a/src=1"}},
      {"a file replaces a file", {"a=0"}, {"src=1"}, "/a", {"a=1"}},
      {"a symlink as destination is followed", {"a>b/c"}, {"src=1"}, "/a", {"a>b/c", "b/c=1"}},
      {"a symlink cannot leave the tree", {"a>../.."}, {"src=1"}, "/a/b", {"a>../..", "b=1"}},
      {"directories merge", {"a/d/x=0", "a/d/y=0"}, {"src/d/y=1"}, "/a", {"a/d/x=0", "a/d/y=1"}},
      {"a symlink inside the destination is replaced", {"a/x>y"}, {"src/x=1"}, "/a", {"a/x=1"}},
      {"a file cannot replace a directory", {"a/x/"}, {"src/x"}, "/a", {}},
      {"a directory cannot replace a file", {"a/x"}, {"src/x/"}, "/a", {}},
      {"a file cannot be a parent", {"a"}, {"src"}, "/a/b", {}},
  };
  for (const Case& test : cases) {
    const Destination destination{.path = RootPath(test.destination),
                                  .is_directory = test.destination.ends_with('/')};
    const auto copy = [&] { return copied(make_tree(test.tree), make_tree(test.source), destination); };
    if (test.expected.empty()) {
      EXPECT_THROW(copy(), Error) << test.rule;
    } else {
      EXPECT_EQ(list_tree(copy()), test.expected) << test.rule;
    }
  }
}

TEST(Placement, ChownAndChmodApplyToNewEntriesOnly) {
  const image::NodePtr tree =
      copied(make_tree({"old/"}), make_tree({"src/file", "src/link>file"}),
             {.path = RootPath("/old/new"), .owner = image::Owner{7, 8}, .chmod = "770"});
  EXPECT_EQ(info_at(tree, "old/new/file").mode, 0770);
  EXPECT_EQ(info_at(tree, "old/new/file").uid, 7U);
  EXPECT_EQ(info_at(tree, "old/new/link").mode, 0777);
  EXPECT_EQ(info_at(tree, "old/new").mode, 0750);
  EXPECT_EQ(info_at(tree, "old/new").gid, 8U);
  EXPECT_EQ(info_at(tree, "old").mode, 0755);
  EXPECT_EQ(info_at(tree, "old").uid, 0U);
  EXPECT_EQ(info_at(tree, "old").mtime, kStepTime);
}

TEST(Placement, ANewDirectoryInheritsFromASetgidParent) {
  const image::NodePtr tree = with_info(make_tree({"shared/"}), "shared", [](image::FileInfo& info) {
    info.mode = 02775;
    info.gid = 50;
  });
  Placement placement = placement_in(tree, {.path = RootPath("/shared/a/b")});
  placement.make_directory();
  EXPECT_EQ(info_at(placement.finish(), "shared/a/b").mode, 02755);
  EXPECT_EQ(info_at(placement.finish(), "shared/a/b").gid, 50U);
}

TEST(Placement, HardLinksStayLinkedWithinOneCopyOnly) {
  const auto link = [](image::FileInfo& info) { info.link_group = 42; };
  const image::NodePtr source =
      with_info(with_info(make_tree({"src/a", "src/b"}), "src/a", link), "src/b", link);
  Placement placement = placement_in(image::empty_tree(), {.path = RootPath("/")});
  placement.copy({.node = source});
  placement.copy({.node = source->child("src")});
  placement.copy({.name = "single", .node = image::find(source, RootPath("src/a"))});

  const image::NodePtr tree = placement.finish();
  EXPECT_NE(info_at(tree, "a").link_group, 0U);
  EXPECT_EQ(info_at(tree, "a").link_group, info_at(tree, "b").link_group);
  EXPECT_NE(info_at(tree, "a").link_group, info_at(tree, "src/a").link_group);
  EXPECT_EQ(info_at(tree, "single").link_group, 0U);
}

TEST(Placement, AnArchiveReplacesAnyTypeAndStaysInsideItsDestination) {
  const image::NodePtr archive = with_info(make_tree({"was_directory", "was_file/x", "lib/y"}), "lib",
                                           [](image::FileInfo& info) { info.merge = image::Merge::Implied; });
  Placement placement = placement_in(make_tree({"to/was_directory/old", "to/was_file", "to/lib>/usr/lib"}),
                                     {.path = RootPath("/to"), .chmod = "600"});
  placement.unpack(archive);

  const image::NodePtr tree = placement.finish();
  EXPECT_EQ(list_tree(tree),
            (Entries{"to/lib>/usr/lib", "to/usr/lib/y", "to/was_directory", "to/was_file/x"}));
  EXPECT_EQ(info_at(tree, "to/was_file/x").mode, 0644);
}

}  // namespace
}  // namespace slipway::engine
