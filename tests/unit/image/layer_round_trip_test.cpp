// A property test: a random tree that is written as a layer and read back must be unchanged.
// The random values are chosen at the limits of the ustar format, so that pax headers are exercised too.

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <sys/sysmacros.h>

#include <clocale>

#include "base/text.hpp"
#include "image/layer_reader.hpp"
#include "image/tar_stream.hpp"
#include "memory_contents.hpp"

namespace slipway::image {
namespace {

// Returns a line of text for each file.
// The numbers of link groups change in a round trip, so each group is shown as its first path.
std::string describe_tree(const NodePtr& tree) {
  std::map<uint64_t, std::string> first_path_by_group;
  std::string text;
  walk(tree, [&](const RootPath& path, const Node& node) {
    const FileInfo& info = node.info;
    std::string first_path = path.str();
    if (info.link_group != 0) {
      first_path_by_group.emplace(info.link_group, path.str());
      first_path = first_path_by_group.at(info.link_group);
    }

    text += fmt::format("{} type {} {:o} {}:{} at {} {} {} dev {} to {} as {}", path.str(),
                        static_cast<int>(info.type), info.mode, info.uid, info.gid, info.mtime, info.size,
                        info.content.hex(), info.device, *info.target, first_path);
    for (const auto& [name, value] : *info.xattrs) text += fmt::format(" {}={}", name, printable(value));
    text += "\n";
  });
  return text;
}

template <class Value>
Value pick(std::initializer_list<Value> values) {
  return *rc::gen::elementOf(std::vector<Value>(values));
}

bool one_time_in_three() { return pick({true, false, false}); }

FileInfo random_file_info(MemoryContents& contents) {
  FileInfo info{.type = pick({FileType::Regular, FileType::Regular, FileType::Directory, FileType::Symlink,
                              FileType::CharDevice, FileType::BlockDevice, FileType::Fifo}),
                .mode = pick<uint16_t>({0, 0644, 04755, 03777}),
                .uid = pick({0U, 1000U, 2'097'152U, 4'294'967'294U}),
                .gid = pick({0U, 2'097'151U, 3'000'000U}),
                .mtime = pick<int64_t>({0, 1'700'000'000, -5, 9'000'000'000}) * kNanosecondsPerSecond};

  if (info.type == FileType::Regular) {
    info.size = pick<uint64_t>({0, 1, 511, 512, 513, 5000, TarStream::kLargeFileSize + 1});
    info.content = contents.add(std::string(info.size, pick({'a', '\0'})));
  } else if (info.type == FileType::Symlink) {
    info.mode = 0777;
    info.target = pick<std::string>(
        {"a", "/", "../..", "\xff", std::string(100, 't'), std::string(300, 't') + "\xc3\xa9"});
  } else if (info.type == FileType::CharDevice || info.type == FileType::BlockDevice) {
    info.device = makedev(pick({1, 4095}), pick({3, 1'048'575}));
  }

  if (one_time_in_three()) {
    info.xattrs = Xattrs{{"security.capability", std::string("\1\0\n\xff", 4)}, {"user.a b", "x=y"}};
  }
  return info;
}

// The names include invalid UTF-8, and an accent that Unicode normalisation would change.
RootPath random_path() {
  RootPath path;
  for (int depth = pick({1, 2, 3, 4}); depth > 0; --depth) {
    path = path / pick<std::string>({"a", "b", "._a", "x y\n", "e\xcc\x81", "\xff\xfe", std::string(99, 'l'),
                                     std::string(100, 'l'), std::string(200, 'l') + "e\xcc\x81\xff"});
  }
  return path;
}

NodePtr with_random_changes(NodePtr original, MemoryContents& contents, uint64_t& last_link_group) {
  TreeEditor tree(std::move(original));
  const int file_count = *rc::gen::inRange(0, 25);
  for (int file = 0; file < file_count; ++file) {
    FileInfo info = random_file_info(contents);
    const int link_count = info.type == FileType::Regular ? pick({1, 1, 3}) : 1;
    if (link_count > 1) info.link_group = ++last_link_group;

    for (int link = 0; link < link_count; ++link) {
      const RootPath path = random_path();
      tree.make_directories(path.parent(), {});
      tree.put(path, make_node(info));
    }
    if (one_time_in_three()) tree.remove(random_path());
  }
  return tree.finish();
}

NodePtr write_and_read_layer(const NodePtr& diff, MemoryContents& contents) {
  StringWriter tar;
  write_tar(diff, TarStream::Kind::Layer, contents, tar);

  StringReader reader(tar.text);
  MemoryContents unpacked_contents;
  return read_layer(reader, unpacked_contents, Digest::of(tar.text));
}

TEST(Layer, RandomTreesSurviveARoundTripInAnyLocale) {
  ::setenv("RC_PARAMS", "seed=1", 0);
  for (const char* locale : {"C.UTF-8", "C"}) {
    ASSERT_NE(std::setlocale(LC_ALL, locale), nullptr);
    EXPECT_TRUE(rc::check([] {
      MemoryContents contents;
      uint64_t last_link_group = 0;
      const NodePtr lower = with_random_changes(empty_tree(), contents, last_link_group);
      const NodePtr upper = with_random_changes(lower, contents, last_link_group);

      NodePtr tree = apply_diff(empty_tree(), write_and_read_layer(lower, contents));
      RC_ASSERT(describe_tree(tree) == describe_tree(lower));

      tree = apply_diff(tree, write_and_read_layer(diff_trees(lower, upper), contents));
      RC_ASSERT(describe_tree(tree) == describe_tree(upper));
    }));
  }
}

}  // namespace
}  // namespace slipway::image
