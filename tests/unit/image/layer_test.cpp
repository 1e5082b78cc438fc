// Tests how the entries of layers and other tar archives are read and written.

#include <gtest/gtest.h>

#include "base/text.hpp"
#include "image/compression.hpp"
#include "image/layer_reader.hpp"
#include "image/tar_header.hpp"
#include "image/tar_reader.hpp"
#include "image/tar_stream.hpp"
#include "memory_contents.hpp"

namespace slipway::image {
namespace {

// An entry is written as "directory/", "file", "symlink->target" or "hardlink=>target".
void append_test_entry(std::string& tar, const std::string& entry) {
  const size_t arrow_tip = entry.find('>');
  if (arrow_tip != std::string::npos) {
    const FileType type = entry[arrow_tip - 1] == '-' ? FileType::Symlink : FileType::HardLinkToLower;
    const std::string target = entry.substr(arrow_tip + 1);
    append_tar_header(tar, entry.substr(0, arrow_tip - 1), {.type = type, .target = target});
  } else if (entry.ends_with('/')) {
    append_tar_header(tar, entry.substr(0, entry.size() - 1), {.type = FileType::Directory, .mode = 0700});
  } else {
    append_tar_header(tar, entry, {.type = FileType::Regular, .mode = 0700});
  }
}

// The entries are separated by spaces.
std::string make_tar(const std::string& entries) {
  std::string tar;
  for (const std::string& entry : split(entries, ' ')) append_test_entry(tar, entry);
  return tar + std::string(kTarEndMarkerSize, '\0');
}

NodePtr make_layer_diff(const std::string& entries) {
  StringReader reader(make_tar(entries));
  MemoryContents contents;
  return read_layer(reader, contents, Digest::of(entries));
}

std::string list_paths(const NodePtr& tree) {
  std::vector<std::string> paths;
  walk(tree, [&](const RootPath& path, const Node&) { paths.push_back(path.relative()); });
  return join(paths, " ");
}

TEST(Layer, AppliesEntriesAndWhiteoutsToTheLowerLayers) {
  struct Case {
    std::string entries;
    std::string expected_paths;
  };
  const std::vector<Case> cases{
      {"", "d d/old f"},
      {".wh.f d/.wh.old .wh.absent", "d"},
      {"d/ d/new d/.wh..wh..opq", "d d/new f"},
      {".wh.d d/ d/new", "d d/new f"},
      {"d/new .wh.d", "d d/new f"},
      {"d d/", "d f"},
      {"f .wh.f", "d d/old f"},
      {".wh..wh..opq g", "g"},
      {".wh..wh.plnk/ .wh..wh.plnk/1", "d d/old f"},
      {"../../g /h ./d/../i", "d d/old f g h i"},
      {"up->../.. up/g abs->/d abs/new", "abs d d/new d/old f g up"},
      {"g=>f h=>g", "d d/old f g h"},
  };
  const NodePtr lower = apply_diff(empty_tree(), make_layer_diff("d/ d/old f"));
  for (const auto& [entries, expected_paths] : cases) {
    EXPECT_EQ(list_paths(apply_diff(lower, make_layer_diff(entries))), expected_paths) << entries;
  }

  // A directory without an entry of its own keeps the lower layer's mode.
  const NodePtr tree = apply_diff(lower, make_layer_diff("d/new"));
  EXPECT_EQ(find(tree, RootPath("d"))->info.mode, 0700);
}

TEST(Layer, RejectsInvalidEntries) {
  std::string too_deep_path;
  for (size_t i = 0; i <= kMaxPathDepth; ++i) too_deep_path += "a/";
  const std::string too_long_path(5000, 'n');

  const std::vector<std::string> invalid_layers{"d/.wh..",     "d/.wh...",     ".wh.",          "f f/g",
                                                "d/ l=>d",     "l=>../absent", "a->b b->a a/f", "l->",
                                                too_deep_path, too_long_path};
  for (const std::string& entries : invalid_layers) {
    EXPECT_THROW(apply_diff(empty_tree(), make_layer_diff(entries)), Error) << entries.substr(0, 40);
  }
}

TEST(Layer, RejectsATruncatedHeaderOrFile) {
  std::string header;
  append_tar_header(header, "f", {.type = FileType::Regular, .size = 2000});
  MemoryContents contents;
  for (const std::string& truncated_tar : {header.substr(0, 300), header + "too little"}) {
    StringReader reader(truncated_tar);
    EXPECT_THROW(read_layer(reader, contents, {}), Error);
  }
}

TEST(Layer, CannotHoldAFileNamedLikeAWhiteout) {
  StringReader archive(make_tar("d/.wh.x"));
  MemoryContents contents;
  const NodePtr tree = read_archive(archive, contents, {});
  EXPECT_EQ(list_paths(tree), "d d/.wh.x");

  NullWriter discard;
  EXPECT_THROW(write_tar(tree, TarStream::Kind::Layer, contents, discard), Error);
  EXPECT_NO_THROW(write_tar(tree, TarStream::Kind::Files, contents, discard));
}

TEST(Layer, DropsOverlayXattrs) {
  const Xattrs xattrs{{"trusted.overlay.opaque", "y"}, {"user.kept", "1"}, {"user.overlay.redirect", "/"}};
  std::string tar;
  append_tar_header(tar, "d", {.xattrs = xattrs});

  StringReader reader(tar);
  MemoryContents contents;
  EXPECT_EQ(*read_layer(reader, contents, {})->child("d")->info.xattrs, (Xattrs{{"user.kept", "1"}}));
}

TEST(TarHeader, HoldsASizeBeyondTheUstarLimit) {
  std::string tar;
  append_tar_header(tar, "f", {.type = FileType::Regular, .size = 20 * kGiB});

  StringReader reader(tar);
  const std::optional<TarEntry> entry = TarReader(reader, TarReader::Filters::None).next_entry();
  ASSERT_TRUE(entry);
  EXPECT_EQ(entry->info.size, 20 * kGiB);
}

TEST(TarArchive, IsDetectedByItsContent) {
  std::vector<char> buffer;
  const auto gzip = [&](const std::string& input) { return std::string(compress({}, input, buffer)); };
  struct Case {
    std::string bytes;
    bool is_archive;
  };
  const std::vector<Case> cases{
      {make_tar("f"), true},
      {gzip(make_tar("f")), true},
      {gzip("text"), false},
      {"", false},
      {std::string(4096, '\0'), false},
      {std::string(4096, 'x'), false},
      {"\x1f\x8b\x08 broken", false},
  };
  for (const auto& [bytes, is_archive] : cases) {
    StringReader reader(bytes);
    EXPECT_EQ(is_tar_archive(reader), is_archive) << printable(bytes.substr(0, 20));
  }
}

}  // namespace
}  // namespace slipway::image
