#include <gtest/gtest.h>

#include "base/error.hpp"
#include "image/path_limits.hpp"
#include "image/tar_header.hpp"
#include "image/tar_stream.hpp"
#include "memory_contents.hpp"

namespace slipway::image {
namespace {

NodePtr tree_with_one_file(const std::string& path, const FileInfo& info) {
  TreeEditor editor;
  editor.make_directories(RootPath(path).parent(), {});
  editor.put(RootPath(path), make_node(info));
  return editor.finish();
}

uint64_t written_layer_size(const NodePtr& tree) {
  MemoryContents contents;
  StringWriter archive;
  write_tar(tree, TarStream::Kind::Layer, contents, archive);
  return archive.text.size();
}

TEST(PathLimits, AreThoseOfLinux) {
  std::string longest_path;
  while (longest_path.size() < kMaxPathBytes) longest_path += "/" + std::string(kMaxNameBytes, 'a');
  const FileInfo file{.type = FileType::Regular};
  const auto link_to = [](size_t size) {
    return FileInfo{.type = FileType::Symlink, .target = std::string(size, 'a')};
  };

  for (const NodePtr& tree : {tree_with_one_file(longest_path, file), tree_with_one_file("/l", link_to(4095)),
                              tree_with_one_file(std::string(300, 'a'), {.type = FileType::Deleted})}) {
    EXPECT_NO_THROW(check_path_lengths(*tree));
  }
  for (const NodePtr& tree :
       {tree_with_one_file(longest_path + "/b", file), tree_with_one_file("/l", link_to(4096)),
        tree_with_one_file(std::string(256, 'a'), file),
        tree_with_one_file("/a/" + std::string(256, 'a') + "/b", file)}) {
    EXPECT_THROW(check_path_lengths(*tree), Error);
    EXPECT_THROW(written_layer_size(tree), Error);
  }
}

TEST(TarSize, IsNeverBelowTheWrittenSize) {
  const std::vector<FileInfo> cases{
      {.type = FileType::Regular},
      {.type = FileType::Regular, .uid = 3'000'000},
      {.type = FileType::Regular, .gid = 3'000'000},
      {.type = FileType::Regular, .mtime = -1},
      {.type = FileType::Regular, .mtime = 9'000'000'000 * kNanosecondsPerSecond},
      {.type = FileType::Regular, .link_group = 1},
      {.type = FileType::CharDevice, .device = ~uint64_t{0}},
      {.type = FileType::Directory, .merge = Merge::Opaque},
      {.type = FileType::Deleted},
  };
  for (size_t i = 0; i < cases.size(); ++i) {
    // The long name comes first, so the hard links with short names refer to that name.
    TreeEditor editor(tree_with_one_file(std::string(250, '0'), cases[i]));
    for (int name = 1; name < 30; ++name) editor.put(RootPath(std::to_string(name)), make_node(cases[i]));
    const NodePtr tree = editor.finish();
    EXPECT_GE(tar_size_of(*tree) + kTarEndMarkerSize, written_layer_size(tree)) << i;
  }
}

}  // namespace
}  // namespace slipway::image
