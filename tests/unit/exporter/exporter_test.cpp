#include "exporter/exporter.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <random>

#include "base/error.hpp"
#include "exporter/layer_plan.hpp"
#include "image/layer_reader.hpp"
#include "store/layers.hpp"
#include "store/pieces.hpp"
#include "store/store.hpp"
#include "store/unpack.hpp"

namespace slipway::exporter {
namespace {

using image::Compression;
using image::TarStream;

struct Bench {
  TempDir directory;
  store::Store store{directory.path() / "store"};

  // Files "0", "1" and so on, with bytes that compress a little.
  store::DiffRef diff_of(const std::vector<uint64_t>& sizes, uint16_t mode = 0644) {
    image::TreeEditor tree;
    for (size_t i = 0; i < sizes.size(); ++i) {
      std::string data = std::to_string(std::minstd_rand(i + 1)());
      while (data.size() < sizes[i]) data += Digest::of(data).hex() + data;
      data.resize(sizes[i]);
      tree.put(RootPath(std::to_string(i)), image::make_node({.type = image::FileType::Regular,
                                                              .mode = mode,
                                                              .size = sizes[i],
                                                              .content = store.contents().add(data)}));
    }
    return store.diffs().save(tree.finish());
  }

  void scribble_on(const image::Descriptor& blob) {
    const fs::path path = store.blobs().path_of(blob.digest);
    fs::permissions(path, fs::perms::owner_all);
    Fd::open(path, O_WRONLY).write(std::string(blob.size / 2, '!'));
  }
};

TEST(Layers, AreTheSameAtAnyThreadCount) {
  ::setenv("RC_PARAMS", "seed=1 max_success=12", 0);
  EXPECT_TRUE(rc::check([] {
    const std::vector<uint64_t> choices{0,
                                        700,
                                        20'000,
                                        TarStream::kOwnChunksFrom - 1,
                                        TarStream::kOwnChunksFrom,
                                        TarStream::kPieceSize,
                                        TarStream::kPieceSize + 1};
    const auto sizes = *rc::gen::container<std::vector<uint64_t>>(12, rc::gen::elementOf(choices));
    const image::Codec codec{*rc::gen::element(Compression::Gzip, Compression::Zstd, Compression::None)};
    std::vector<Digest> digests;
    for (const unsigned threads : {1, 7}) {
      Bench bench;
      const store::Layer layer = store::Layers(bench.store, threads).of_diff(bench.diff_of(sizes), {codec});
      const auto packed = image::open_verified(bench.store.blobs(), layer.blob);
      RC_ASSERT(HashingReader(*image::decompress(*packed)).finish().str() == layer.diff_id.str());
      digests.push_back(layer.blob.digest);
    }
    RC_ASSERT(digests[0].str() == digests[1].str());
  }));
}

TEST(Layers, PiecesChangeNoByteEvenIfDamaged) {
  const std::vector<uint64_t> sizes{TarStream::kPieceSize + 5, 10};
  Bench fresh;
  const Digest expected = store::Layers(fresh.store).of_diff(fresh.diff_of(sizes, 0664), {}).blob.digest;
  for (const bool damaged : {false, true}) {
    Bench bench;
    store::Layers layers(bench.store);
    const store::DiffRef diff = bench.diff_of(sizes);
    const store::Layer first = layers.of_diff(diff, {});
    if (damaged) bench.scribble_on(first.blob);
    const image::Extent piece{bench.store.diffs().load(diff)->child("0")->info.content, sizes[0], 0,
                              TarStream::kPieceSize};
    std::vector<char> buffer;
    EXPECT_EQ(store::Pieces(bench.store.index(), bench.store.blobs(), {}).find(piece, buffer).has_value(),
              !damaged);
    EXPECT_EQ(layers.of_diff(bench.diff_of(sizes, 0664), {}).blob.digest, expected);
  }
}

TEST(Layers, ARememberedOneReadsNothingUnlessItsBlobIsDamaged) {
  Bench bench;
  int loads = 0;
  const auto find_diff = [&] { return ++loads, bench.diff_of({1000}); };
  const auto make = [&] { return store::Layers(bench.store).of_diff(Digest(), find_diff, {}).blob; };
  const image::Descriptor blob = make();
  fs::last_write_time(bench.store.blobs().path_of(blob.digest), fs::file_time_type::clock::now());
  EXPECT_EQ(make().digest, blob.digest);
  EXPECT_EQ(loads, 1);
  bench.scribble_on(blob);
  EXPECT_EQ(make().digest, blob.digest);
  EXPECT_EQ(loads, 2);
  EXPECT_EQ(HashingReader(*bench.store.blobs().open(blob)).finish(), blob.digest);
}

TEST(BlobStore, ALargeOneIsWrittenAndReadExactly) {
  Bench bench;
  std::string data = "seed";
  while (data.size() < 18 * kMiB) data += Digest::of(data).hex() + data;
  for (const size_t size : {kMiB, kMiB + 1, 9 * kMiB, 17 * kMiB + 4097}) {
    const std::string_view blob = std::string_view(data).substr(0, size);
    const fs::path path = bench.store.blobs().path_of(bench.store.blobs().put(blob));
    EXPECT_TRUE(read_file(path) == blob) << size;
    std::vector<char> buffer;
    for (const size_t offset : {size_t{1}, size - 5000, size - 10}) {
      EXPECT_TRUE(read_direct(Fd::open(path, O_RDONLY), offset, 5000, buffer) == blob.substr(offset, 5000));
    }
  }
}

TEST(Exporter, ALongChainIsMergedToTheSameFiles) {
  Bench bench;
  Exporter exporter(bench.store, {});
  store::SnapshotPtr top = store::Snapshot::scratch();
  image::Config config;
  std::vector<size_t> history_of_step;
  for (uint32_t step = 0; step < 300; ++step) {
    image::TreeEditor diff;
    if (step % 10 != 9) {
      diff.put(RootPath(std::to_string(step)), image::make_node({.uid = step}));
      if (step % 3 == 2)
        diff.put(RootPath(std::to_string(step - 2)), image::make_node({.type = image::FileType::Deleted}));
    }
    top = store::Snapshot::on_top(top, {.diff = bench.store.diffs().save(diff.finish()), .created = step});
    exporter.prepare(top);
    history_of_step.push_back(config.history.size());
    config.history.resize(config.history.size() + 2);
  }
  const image::Image image = exporter.finish(top, config, history_of_step).image.value_or(image::Image());
  EXPECT_EQ(image.layers.size(), kMostLayers);
  EXPECT_EQ(image.config.history.size(), 600);
  EXPECT_EQ(std::ranges::count(image.config.history, false, &image::HistoryEntry::empty_layer), kMostLayers);
  EXPECT_TRUE(store::is_unpacked(bench.store, image));
  Bench elsewhere;
  EXPECT_TRUE(
      image::diff_trees(top->tree(bench.store), store::unpack(elsewhere.store, image))->children.empty());
}

}  // namespace
}  // namespace slipway::exporter
