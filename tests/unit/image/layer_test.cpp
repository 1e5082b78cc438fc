#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <sys/sysmacros.h>

#include <clocale>
#include <random>

#include "base/text.hpp"
#include "image/compression.hpp"
#include "image/layer_reader.hpp"
#include "image/tar_header.hpp"
#include "image/tar_input.hpp"
#include "image/tar_stream.hpp"
#include "memory_contents.hpp"

namespace slipway::image {
namespace {

// A line a file, with the names of a link group shown as its first.
std::string describe(const NodePtr& tree) {
  std::map<uint64_t, std::string> groups;
  std::string text;
  walk(tree, [&](const RootPath& path, const Node& node) {
    const FileInfo& info = node.info;
    const std::string first =
        info.link_group == 0 ? path.str() : groups.emplace(info.link_group, path.str()).first->second;
    text += fmt::format("{} type {} {:o} {}:{} at {} {} {} dev {} to {} as {}", path.str(),
                        static_cast<int>(info.type), info.mode, info.uid, info.gid, info.mtime, info.size,
                        info.content.hex(), info.device, info.target, first);
    for (const auto& [name, value] : info.xattrs) text += fmt::format(" {}={}", name, printable(value));
    text += "\n";
  });
  return text;
}

template <class Value>
Value pick(std::initializer_list<Value> values) {
  return *rc::gen::elementOf(std::vector<Value>(values));
}

FileInfo random_info(MemoryContents& contents) {
  FileInfo info{.type = pick({FileType::Regular, FileType::Regular, FileType::Directory, FileType::Symlink,
                              FileType::CharDevice, FileType::BlockDevice, FileType::Fifo}),
                .mode = pick<uint16_t>({0, 0644, 04755, 03777}),
                .uid = pick({0U, 1000U, 2'097'152U, 4'294'967'294U}),
                .gid = pick({0U, 2'097'151U, 3'000'000U}),
                .mtime = pick<int64_t>({0, 1'700'000'000, -5, 9'000'000'000}) * kNanosecondsPerSecond};
  if (info.type == FileType::Regular) {
    info.size = pick<uint64_t>({0, 1, 511, 512, 513, 5000, TarStream::kOwnChunksFrom + 1});
    info.content = contents.add(std::string(info.size, pick({'a', '\0'})));
  } else if (info.type == FileType::Symlink) {
    info.mode = 0777;
    info.target = pick<std::string>(
        {"a", "/", "../..", "\xff", std::string(100, 't'), std::string(300, 't') + "\xc3\xa9"});
  } else if (info.type == FileType::CharDevice || info.type == FileType::BlockDevice) {
    info.device = makedev(pick({1, 4095}), pick({3, 1'048'575}));
  }
  if (pick({true, false, false}))
    info.xattrs = {{"security.capability", std::string("\1\0\n\xff", 4)}, {"user.a b", "x=y"}};
  return info;
}

NodePtr random_tree(NodePtr start, MemoryContents& contents, uint64_t& groups) {
  TreeEditor tree(std::move(start));
  const auto random_path = [] {
    RootPath path;
    for (int depth = pick({1, 2, 3, 4}); depth > 0; --depth) {
      path =
          path / pick<std::string>({"a", "b", "._a", "x y\n", "e\xcc\x81", "\xff\xfe", std::string(99, 'l'),
                                    std::string(100, 'l'), std::string(200, 'l') + "e\xcc\x81\xff"});
    }
    return path;
  };
  for (int count = *rc::gen::inRange(0, 25); count > 0; --count) {
    FileInfo info = random_info(contents);
    const int names = info.type == FileType::Regular ? pick({1, 1, 3}) : 1;
    if (names > 1) info.link_group = ++groups;
    for (int i = 0; i < names; ++i) {
      const RootPath path = random_path();
      tree.make_directories(path.parent(), {});
      tree.put(path, make_node(info));
    }
    if (pick({true, false, false})) tree.remove(random_path());
  }
  return tree.finish();
}

NodePtr through_a_layer(const NodePtr& diff, MemoryContents& contents) {
  StringWriter tar;
  write_tar(diff, TarStream::Kind::Layer, contents, tar);
  StringReader reader(tar.text);
  MemoryContents unpacked;
  return read_layer(reader, unpacked, Digest::of(tar.text));
}

TEST(Layer, RandomTreesSurviveLayersInAnyLocale) {
  ::setenv("RC_PARAMS", "seed=1", 0);
  for (const char* locale : {"C.UTF-8", "C"}) {
    ASSERT_NE(std::setlocale(LC_ALL, locale), nullptr);
    EXPECT_TRUE(rc::check([] {
      MemoryContents contents;
      uint64_t groups = 0;
      const NodePtr lower = random_tree(empty_tree(), contents, groups);
      const NodePtr upper = random_tree(lower, contents, groups);
      NodePtr tree = apply_diff(empty_tree(), through_a_layer(lower, contents));
      RC_ASSERT(describe(tree) == describe(lower));
      tree = apply_diff(tree, through_a_layer(diff_trees(lower, upper), contents));
      RC_ASSERT(describe(tree) == describe(upper));
    }));
  }
}

// Entries are "directory/", "file", "symlink->target" and "hardlink=>target".
std::string tar_of(const std::string& entries) {
  std::string tar;
  for (const std::string& entry : split(entries, ' ')) {
    FileInfo info{.type = entry.ends_with('/') ? FileType::Directory : FileType::Regular, .mode = 0700};
    std::string path = entry.ends_with('/') ? entry.substr(0, entry.size() - 1) : entry;
    if (const size_t arrow = entry.find('>'); arrow != std::string::npos) {
      info = {.type = entry[arrow - 1] == '-' ? FileType::Symlink : FileType::LowerLink,
              .target = entry.substr(arrow + 1)};
      path = entry.substr(0, arrow - 1);
    }
    append_tar_header(tar, path, info);
  }
  return tar + std::string(kTarEndSize, '\0');
}

NodePtr layer_of(const std::string& entries) {
  StringReader reader(tar_of(entries));
  MemoryContents contents;
  return read_layer(reader, contents, Digest::of(entries));
}

std::string paths_of(const NodePtr& tree) {
  std::vector<std::string> paths;
  walk(tree, [&](const RootPath& path, const Node&) { paths.push_back(path.relative()); });
  return join(paths, " ");
}

TEST(Layer, EntriesActOnTheLayersBelow) {
  const NodePtr lower = apply_diff(empty_tree(), layer_of("d/ d/old f"));
  for (const auto& [entries, expected] : std::vector<std::pair<std::string, std::string>>{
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
       }) {
    EXPECT_EQ(paths_of(apply_diff(lower, layer_of(entries))), expected) << entries;
  }
  EXPECT_EQ(find(apply_diff(lower, layer_of("d/new")), RootPath("d"))->info.mode, 0700);
}

TEST(Layer, BadEntriesAreRefused) {
  std::string deep;
  for (size_t i = 0; i <= kDeepestPath; ++i) deep += "a/";
  for (const std::string& entries :
       std::vector<std::string>{"d/.wh..", "d/.wh...", ".wh.", "f f/g", "d/ l=>d", "l=>../absent",
                                "a->b b->a a/f", "l->", deep, std::string(5000, 'n')}) {
    EXPECT_THROW(apply_diff(empty_tree(), layer_of(entries)), Error) << entries.substr(0, 40);
  }
}

TEST(Layer, ATruncatedOneIsRefused) {
  std::string tar;
  append_tar_header(tar, "f", {.type = FileType::Regular, .size = 2000});
  MemoryContents contents;
  for (const std::string& bytes : {tar.substr(0, 300), tar + "too little"}) {
    StringReader reader(bytes);
    EXPECT_THROW(read_layer(reader, contents, {}), Error);
  }
}

TEST(Layer, AFileNamedLikeAWhiteoutCannotShip) {
  StringReader archive(tar_of("d/.wh.x"));
  MemoryContents contents;
  const NodePtr tree = read_archive(archive, contents, {});
  EXPECT_EQ(paths_of(tree), "d d/.wh.x");
  NullWriter nowhere;
  EXPECT_THROW(write_tar(tree, TarStream::Kind::Layer, contents, nowhere), Error);
  EXPECT_NO_THROW(write_tar(tree, TarStream::Kind::Files, contents, nowhere));
}

TEST(Layer, OverlayAttributesAreDropped) {
  std::string tar;
  append_tar_header(
      tar, "d",
      {.xattrs = {{"trusted.overlay.opaque", "y"}, {"user.kept", "1"}, {"user.overlay.redirect", "/"}}});
  StringReader reader(tar);
  MemoryContents contents;
  EXPECT_EQ(read_layer(reader, contents, {})->child("d")->info.xattrs,
            (decltype(FileInfo::xattrs){{"user.kept", "1"}}));
}

TEST(Layer, AHeaderHoldsASizeBeyondUstar) {
  std::string tar;
  append_tar_header(tar, "f", {.type = FileType::Regular, .size = 20 * kGiB});
  StringReader reader(tar);
  EXPECT_EQ(TarInput(reader, TarInput::Filters::None).next().value_or(TarEntry()).info.size, 20 * kGiB);
}

TEST(Archive, IsJudgedByContent) {
  std::vector<char> buffer;
  const auto gzip = [&](const std::string& plain) { return std::string(compress({}, plain, buffer)); };
  for (const auto& [bytes, expected] :
       std::vector<std::pair<std::string, bool>>{{tar_of("f"), true},
                                                 {gzip(tar_of("f")), true},
                                                 {gzip("text"), false},
                                                 {"", false},
                                                 {std::string(4096, '\0'), false},
                                                 {std::string(4096, 'x'), false},
                                                 {"\x1f\x8b\x08 broken", false}}) {
    StringReader reader(bytes);
    EXPECT_EQ(is_tar_archive(reader), expected) << printable(bytes.substr(0, 20));
  }
}

// Hands out a few bytes at a time, as a slow network does.
class Trickle final : public Reader {
 public:
  Trickle(std::string data, size_t step) : data_(std::move(data)), step_(step) {}
  size_t read(std::span<char> buffer) override {
    return data_.read(buffer.first(std::min(step_, buffer.size())));
  }

 private:
  StringReader data_;
  size_t step_;
};

std::string unpacked(const std::string& packed, size_t step) {
  Trickle source(packed, step);
  return decompress(source)->read_all(kGiB, "test data");
}

TEST(Compression, JoinedChunksReadBackAndDamageShows) {
  std::minstd_rand random(1);
  std::string noise(300'000, '\0');
  for (char& byte : noise) byte = static_cast<char>(random() >> 8);
  for (const Codec codec : {Codec{}, Codec{.level = 0}, Codec{.level = 9}, Codec{Compression::Zstd}}) {
    std::string plain;
    std::string packed;
    std::vector<char> buffer;
    for (const std::string& chunk : {std::string("x"), std::string(), std::string(1 << 20, 'z'), noise}) {
      plain += chunk;
      packed += compress(codec, chunk, buffer);
    }
    for (const size_t step : {1, 7, 1 << 20})
      EXPECT_TRUE(unpacked(packed, step) == plain) << codec.str() << " " << step;
    EXPECT_THROW(unpacked(packed.substr(0, packed.size() - 1), 4096), Error) << codec.str();
    packed[packed.size() - 1000] ^= 1;
    if (codec.compression == Compression::Gzip) {
      EXPECT_THROW(unpacked(packed, 4096), Error) << codec.str();
    }
  }
  EXPECT_EQ(unpacked("ab", 1), "ab");
}

TEST(Compression, AGzipHeaderMayHaveOptionalFields) {
  std::vector<char> buffer;
  std::string packed(compress({}, "text", buffer));
  packed[3] = 4 | 8 | 16;
  packed.insert(10, std::string("\2\0xxname\0comment\0", 17));
  EXPECT_EQ(unpacked(packed + packed + std::string(100, '\0'), 1), "texttext");
}

}  // namespace
}  // namespace slipway::image
