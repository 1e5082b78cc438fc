// Trees with more files than fit in one batch of a scan, of the record queue or of an encoded tree.

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "store/materialize.hpp"
#include "store/scan.hpp"
#include "store/store.hpp"
#include "store/tree_encoding.hpp"

namespace slipway::store {
namespace {

// Each file holds its own relative path.
void write_numbered_files(const fs::path& root, int directory_count, int files_per_directory) {
  for (int directory = 0; directory < directory_count; ++directory) {
    fs::create_directories(root / std::to_string(directory));
    for (int file = 0; file < files_per_directory; ++file) {
      const std::string relative = fmt::format("{}/{}", directory, file);
      write_file(root / relative, relative);
    }
  }
}

Digest hash_whole_file(const fs::path& path, const struct stat& /*status*/) {
  return Digest::of(read_file(path));
}

// Has symlinks with long targets, so that fields cross the borders between the blocks of the encoding.
image::NodePtr tree_with_long_encoding() {
  image::TreeEditor tree;
  for (size_t i = 0; i < 2000; ++i) {
    const image::FileInfo symlink{.type = image::FileType::Symlink, .target = std::string(1 + i % 700, 't')};
    tree.put(RootPath(std::to_string(i)), image::make_node(symlink));
  }
  tree.make_directories(RootPath("/d"),
                        {.xattrs = image::Xattrs{{"user.long", std::string(200 * kKiB, 'v')}}});
  return tree.finish();
}

TEST(Scan, EachOfManyFilesGetsItsOwnContentAndIsWrittenBack) {
  const TempDir directory;
  write_numbered_files(directory.path() / "in", 7, 150);
  Store store(directory.path() / "store");
  const image::NodePtr tree = scan_directory(directory.path() / "in", store.contents());
  write_tree(tree, directory.path() / "out", store.contents());

  int file_count = 0;
  image::walk(tree, [&](const RootPath& path, const image::Node& node) {
    if (node.is_directory()) return;
    ++file_count;
    EXPECT_EQ(node.info.content, Digest::of(path.relative()));
    EXPECT_EQ(read_file(directory.path() / "out" / path.relative()), path.relative());
  });
  EXPECT_EQ(file_count, 7 * 150);
}

TEST(Scan, HardLinksInDifferentBatchesAreReadOnceAndGroupedByTheirFirstPath) {
  const TempDir directory;
  write_numbered_files(directory.path(), 3, 200);
  // The walk reaches "0/link" before "0-link", although the second path sorts first.
  fs::create_hard_link(directory.path() / "2/99", directory.path() / "0/link");
  fs::create_hard_link(directory.path() / "2/99", directory.path() / "0-link");

  std::atomic<int> read_count = 0;
  const auto read_content = [&](const fs::path& path, const struct stat& status) {
    ++read_count;
    return hash_whole_file(path, status);
  };
  const Digest salt = Digest::of("salt");
  const image::NodePtr tree = scan(directory.path(), {.salt = salt, .read_content = read_content});

  EXPECT_EQ(read_count, 3 * 200);
  const uint64_t group = KeyHasher("link group").add("salt", salt).add("path", "0/link").finish().prefix();
  for (const char* path : {"0/link", "0-link", "2/99"}) {
    EXPECT_EQ(image::find(tree, RootPath(path))->info.link_group, group) << path;
    EXPECT_EQ(image::find(tree, RootPath(path))->info.content, Digest::of("2/99")) << path;
  }
  EXPECT_EQ(image::find(tree, RootPath("2/98"))->info.link_group, 0U);
}

TEST(Scan, AFailureInAnyBatchIsThrown) {
  const TempDir directory;
  write_numbered_files(directory.path(), 5, 200);
  const auto read_content = [](const fs::path& path, const struct stat& status) {
    if (path.native().ends_with("/1/7")) throw Error(Fault::Host, "unreadable");
    return hash_whole_file(path, status);
  };
  EXPECT_THROW(scan(directory.path(), {.read_content = read_content}), Error);
}

TEST(Scan, AFileThatBecomesADirectoryAfterTheListingIsScannedAsADirectory) {
  const TempDir directory;
  write_file(directory.path() / "0", "a file");
  const auto replace_file = [&](const std::string& relative, bool is_directory) {
    if (relative == "0" && !is_directory) {
      fs::remove(directory.path() / "0");
      write_numbered_files(directory.path(), 1, 1);
    }
    return Visit::Include;
  };
  const image::NodePtr tree =
      scan(directory.path(), {.read_content = hash_whole_file, .filter = replace_file});
  const image::NodePtr file = image::find(tree, RootPath("0/0"));
  ASSERT_TRUE(file);
  EXPECT_EQ(file->info.content, Digest::of("0/0"));
}

TEST(ContentStore, ContentCanBeReadWhileOtherThreadsWriteBatches) {
  const TempDir directory;
  const auto text_of = [](size_t i) { return std::to_string(i) + std::string(10'000, 'x'); };
  ContentList added(3000);
  {
    Store store(directory.path());
    const auto add_and_read = [&](size_t i) {
      const std::string text = text_of(i);
      added[i] = {store.contents().add(text), text.size()};
      EXPECT_TRUE(store.contents().read_all(added[i].first, text.size()) == text) << i;
    };
    parallel_for(added.size(), add_and_read, 4);
    store.contents().flush();
  }

  added[2500].first = Digest::of("absent");
  const std::vector<bool> is_present = Store(directory.path()).contents().has_all(added);
  EXPECT_FALSE(is_present[2500]);
  EXPECT_EQ(std::count(is_present.begin(), is_present.end(), false), 1);
}

TEST(ContentStore, ContentsAreListedOnceInTheOrderOfTheirFirstPaths) {
  // The last two digests differ only after their prefixes.
  const Digest a = Digest::from_bytes(std::string(32, 'z'));
  const Digest b = Digest::from_bytes(std::string(31, 'a') + "2");
  const Digest c = Digest::from_bytes(std::string(31, 'a') + "1");
  image::TreeEditor tree;
  int name = 0;
  for (const Digest& content : {a, b, a, c, b, c}) {
    const image::FileInfo file{.type = image::FileType::Regular, .size = 1, .content = content};
    tree.put(RootPath(std::to_string(name)), image::make_node(file));
    ++name;
  }
  EXPECT_EQ(contents_of(*tree.finish()), (ContentList{{a, 1}, {b, 1}, {c, 1}}));
}

TEST(EncodedTree, StreamsGiveTheSameBytesAndTree) {
  const image::NodePtr tree = tree_with_long_encoding();
  const std::string bytes = encode_tree(*tree);
  EXPECT_EQ(summarize_encoding(*tree).digest, Digest::of(bytes));
  EXPECT_EQ(summarize_encoding(*tree).size, bytes.size());

  StringReader whole(bytes);
  EXPECT_TRUE(image::diff_trees(tree, decode_tree(whole))->children.empty());
  StringReader truncated(bytes.substr(0, bytes.size() - 1));
  EXPECT_THROW(decode_tree(truncated), Error);
}

TEST(DiffStore, ALargeDiffWithAChangedByteIsNotLoaded) {
  const TempDir directory;
  const DiffRef diff = Store(directory.path()).diffs().save(tree_with_long_encoding());
  EXPECT_EQ(digest_of_files(*Store(directory.path()).diffs().load(diff)), diff.files);

  Store store(directory.path());
  const fs::path object = store.contents().directory() / ContentStore::object_name(diff.encoded_digest);
  const fs::file_time_type mtime = fs::last_write_time(object);
  std::string bytes = read_file(object);
  bytes[bytes.rfind('v')] = 'w';
  fs::remove(object);
  write_file(object, bytes);
  fs::last_write_time(object, mtime);

  EXPECT_THROW(store.diffs().load(diff), Error);
  EXPECT_TRUE(store.contents().found_damage());
}

}  // namespace
}  // namespace slipway::store
