#include "store/store.hpp"

#include <gtest/gtest.h>
#include <sys/xattr.h>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "store/materialize.hpp"
#include "store/tree_encoding.hpp"

namespace slipway::store {
namespace {

TEST(Index, ARestartDropsOnlyWhatWasNotFlushed) {
  const TempDir directory;
  const fs::path file = directory.path() / "index.db";
  {
    Index index(file, "first boot");
    index.put(RecordKind::Step, "flushed", "a");
    index.sync();
    index.put(RecordKind::Step, "flushed", "a");
    index.put(RecordKind::Step, "late", "b");
  }
  EXPECT_EQ(Index(file, "first boot").get(RecordKind::Step, "late"), "b");
  Index index(file, "second boot");
  EXPECT_EQ(index.get(RecordKind::Step, "flushed"), "a");
  EXPECT_FALSE(index.has(RecordKind::Step, "late"));
}

TEST(Index, ARestartKeepsTheRecordsOfACheckpointButTrustsNoneOfTheirFiles) {
  const TempDir directory;
  const fs::path file = directory.path() / "index.db";
  const std::string small(Digest::of("small").bytes());
  {
    Index index(file, "first boot");
    index.put(RecordKind::Content, "flushed object", "mtime");
    index.put(RecordKind::Directory, "flushed", "a");
    index.sync();
    index.checkpoint();
    index.put(RecordKind::Content, "object", "mtime");
    index.put(RecordKind::Content, small, "small");
    index.put(RecordKind::Directory, "unflushed", "b");
    index.put(RecordKind::Step, "kept", "c");
    index.checkpoint();
    index.put(RecordKind::Step, "late", "d");
  }
  EXPECT_EQ(Index(file, "first boot").get(RecordKind::Content, "object"), "mtime");
  for (const char* boot : {"second boot", "third boot"}) {
    Index index(file, boot);
    EXPECT_EQ(index.get(RecordKind::Content, "flushed object"), "mtime");
    EXPECT_EQ(index.get(RecordKind::Directory, "flushed"), "a");
    EXPECT_EQ(index.get(RecordKind::Content, "object"), "");
    EXPECT_EQ(index.get(RecordKind::Content, small), "small");
    EXPECT_FALSE(index.has(RecordKind::Directory, "unflushed"));
    EXPECT_EQ(index.get(RecordKind::Step, "kept"), "c");
    EXPECT_FALSE(index.has(RecordKind::Step, "late"));
  }
}

image::NodePtr linked_pair(uint64_t group, int64_t mtime) {
  image::TreeEditor tree;
  tree.make_directories(RootPath("/d"), {.mode = 02750, .uid = 1, .gid = 2, .mtime = mtime});
  const image::NodePtr file = image::make_node({.type = image::FileType::Regular,
                                                .mtime = mtime,
                                                .size = 1,
                                                .link_group = group,
                                                .content = Digest::of("x"),
                                                .xattrs = image::Xattrs{{"user.a", "b"}}});
  tree.put(RootPath("/d/a"), file);
  tree.put(RootPath("/d/b"), file);
  return tree.finish();
}

TEST(EncodedTree, KeepsEverything) {
  const image::NodePtr tree = linked_pair(7, -5);
  EXPECT_TRUE(image::diff_trees(tree, decode_tree(encode_tree(*tree)))->children.empty());
}

TEST(EncodedTree, EveryTruncationIsAnError) {
  const std::string bytes = encode_tree(*linked_pair(7, 5));
  for (size_t size = 0; size < bytes.size(); ++size) EXPECT_THROW(decode_tree(bytes.substr(0, size)), Error);
}

TEST(EncodedTree, DigestOfFilesSeesLinksButNotTimesOrGroupNumbers) {
  EXPECT_EQ(digest_of_files(*linked_pair(7, 1)), digest_of_files(*linked_pair(9, 2)));
  EXPECT_NE(digest_of_files(*linked_pair(7, 1)), digest_of_files(*linked_pair(0, 1)));
}

TEST(LowerDirectory, OverlayXattrsOfATreeAreNotWritten) {
  const TempDir directory;
  Store store(directory.path());
  image::TreeEditor tree;
  tree.make_directories(RootPath("/d"),
                        {.xattrs = image::Xattrs{{"trusted.overlay.redirect", "/.slipway-objects"}}});
  const TempDir lower = store.scratch();
  write_lower_directory(tree.finish(), lower.path(), store, LargeFiles::Copies);
  EXPECT_LT(::getxattr((lower.path() / "d").c_str(), "trusted.overlay.redirect", nullptr, 0), 0);
}

TEST(ContentStore, FilesThatStartAlikeAreToldApart) {
  const TempDir directory;
  Store store(directory.path());
  const size_t size = kMiB + 5;
  std::vector<std::string> files(8, std::string(size, 'x'));
  files[2][64 * kKiB] = files[3][size / 2] = files[4][size - 1] = files[5][size - 1] = 'y';
  parallel_for(
      files.size(),
      [&](size_t i) {
        StringReader reader(files[i]);
        EXPECT_EQ(store.contents().add(reader, size), Digest::of(files[i])) << i;
      },
      4);
  for (const std::string& file : files) {
    EXPECT_TRUE(store.contents().read_all(Digest::of(file), size) == file);
  }
}

TEST(ContentStore, ADuplicateIsStoredIfTheFirstCopyFailedOrIsGone) {
  const TempDir directory;
  Store store(directory.path());
  const auto add = [&](const std::string& data) {
    StringReader reader(data);
    return store.contents().add(reader, kMiB);
  };
  const std::string one(kMiB, '1');
  EXPECT_THROW(add(one.substr(1)), Error);
  EXPECT_TRUE(store.contents().read_all(add(one), kMiB) == one);
  const std::string two(kMiB, '2');
  fs::remove(store.contents().directory() / ContentStore::object_name(add(two)));
  EXPECT_TRUE(store.contents().read_all(add(two), kMiB) == two);
  EXPECT_THROW(add(two.substr(1)), Error);
}

TEST(ContentStore, SmallAndLargeComeBackInAnotherProcess) {
  const TempDir directory;
  for (const size_t size :
       {0UL, 1UL, ContentStore::kLargeSize - 1, ContentStore::kLargeSize, 10 * ContentStore::kLargeSize}) {
    const std::string data(size, 'x');
    {
      Store store(directory.path());
      StringReader reader(data + "more");
      EXPECT_EQ(store.contents().add(reader, size), Digest::of(data));
      store.contents().flush();
    }
    EXPECT_EQ(Store(directory.path()).contents().read_all(Digest::of(data), size), data);
  }
}

}  // namespace
}  // namespace slipway::store
