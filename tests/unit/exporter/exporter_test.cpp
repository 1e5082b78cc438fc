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
#include "store/piece_exchange.hpp"
#include "store/pieces.hpp"
#include "store/store.hpp"
#include "store/unpack.hpp"

namespace slipway::exporter {
namespace {

using image::Compression;
using image::TarStream;

// A store in a temporary directory.
struct TestStore {
  TempDir directory;
  store::Store store{directory.path() / "store"};

  // Saves a diff of files named "0", "1" and so on, which have the given sizes and are partly compressible.
  store::DiffRef save_diff(const std::vector<uint64_t>& sizes, uint16_t mode = 0644) {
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

  void corrupt_blob(const image::Descriptor& blob) {
    const fs::path path = store.blobs().path_of(blob.digest);
    fs::permissions(path, fs::perms::owner_all);
    Fd::open(path, O_WRONLY).write(std::string(blob.size / 2, '!'));
  }
};

TEST(Layers, DigestDoesNotDependOnThreadCount) {
  ::setenv("RC_PARAMS", "seed=1 max_success=12", 0);
  EXPECT_TRUE(rc::check([] {
    const std::vector<uint64_t> interesting_sizes{0,
                                                  700,
                                                  20'000,
                                                  TarStream::kLargeFileSize - 1,
                                                  TarStream::kLargeFileSize,
                                                  TarStream::kPieceSize,
                                                  TarStream::kPieceSize + 1};
    const auto sizes = *rc::gen::container<std::vector<uint64_t>>(12, rc::gen::elementOf(interesting_sizes));
    const image::Codec codec{*rc::gen::element(Compression::Gzip, Compression::Zstd, Compression::None)};
    std::vector<Digest> digests;
    for (const unsigned threads : {1, 7}) {
      TestStore test_store;
      const store::Layer layer =
          store::Layers(test_store.store, threads).of_diff(test_store.save_diff(sizes), {codec});
      const auto compressed = image::open_verified(test_store.store.blobs(), layer.blob);
      RC_ASSERT(HashingReader(*image::decompress(*compressed)).finish().str() == layer.diff_id.str());
      digests.push_back(layer.blob.digest);
    }
    RC_ASSERT(digests[0].str() == digests[1].str());
  }));
}

TEST(Layers, DigestDoesNotDependOnReusedOrDamagedPieces) {
  const std::vector<uint64_t> sizes{TarStream::kPieceSize + 5, 10};
  TestStore fresh;
  const Digest expected = store::Layers(fresh.store).of_diff(fresh.save_diff(sizes, 0664), {}).blob.digest;
  for (const bool damaged : {false, true}) {
    TestStore test_store;
    store::Layers layers(test_store.store);
    const store::DiffRef diff = test_store.save_diff(sizes);
    const store::Layer first = layers.of_diff(diff, {});
    if (damaged) test_store.corrupt_blob(first.blob);
    const image::Extent piece{test_store.store.diffs().load(diff)->child("0")->info.content, sizes[0], 0,
                              TarStream::kPieceSize};
    std::vector<char> buffer;
    const store::Pieces pieces(test_store.store.index(), test_store.store.blobs(), {});
    EXPECT_EQ(pieces.find(piece, buffer).has_value(), !damaged);

    // Only the mode differs from the first layer, so the large file's pieces are reused if they are intact.
    EXPECT_EQ(layers.of_diff(test_store.save_diff(sizes, 0664), {}).blob.digest, expected);
  }
}

// Saves a diff with the files of `diff` in the opposite order.
store::DiffRef save_reversed(store::Store& store, const store::DiffRef& diff) {
  image::TreeEditor tree;
  int number = 999;
  for (const auto& [name, file] : store.diffs().load(diff)->children) {
    tree.put(RootPath(std::to_string(number)), file);
    --number;
  }
  return store.diffs().save(tree.finish());
}

TEST(Layers, DigestDoesNotDependOnLayersThatAreMadeAtTheSameTime) {
  std::vector<uint64_t> sizes(40, TarStream::kLargeFileSize);
  sizes[7] = 2 * TarStream::kPieceSize + 5;
  const auto make_layers = [&](unsigned layers_at_once) {
    TestStore test_store;
    const store::DiffRef first = test_store.save_diff(sizes);
    const std::vector diffs{first, test_store.save_diff(sizes, 0664), save_reversed(test_store.store, first)};
    store::Layers layers(test_store.store, 2);
    std::vector<Digest> digests(diffs.size());
    const auto make_layer = [&](size_t i) { digests[i] = layers.of_diff(diffs[i], {}).blob.digest; };
    parallel_for(diffs.size(), make_layer, layers_at_once);
    return digests;
  };
  const std::vector<Digest> expected = make_layers(1);
  EXPECT_EQ(make_layers(2), expected);
  EXPECT_EQ(make_layers(3), expected);
}

TEST(Layers, LayersThatShareALostFileBothFail) {
  TestStore test_store;
  const std::vector<uint64_t> sizes(40, TarStream::kLargeFileSize);
  const std::vector diffs{test_store.save_diff(sizes), test_store.save_diff(sizes, 0664)};
  const Digest lost = test_store.store.diffs().load(diffs[0])->child("25")->info.content;
  fs::remove(test_store.store.contents().directory() / store::ContentStore::object_name(lost));

  store::Layers layers(test_store.store, 2);
  const auto expect_failure = [&](size_t i) { EXPECT_THROW(layers.of_diff(diffs[i], {}), Error); };
  parallel_for(diffs.size(), expect_failure, 2);
}

TEST(PieceExchange, PassesPiecesInMemoryOrThroughTheUnfinishedBlob) {
  TestStore test_store;
  const uint64_t size = 3 * TarStream::kPieceSize;
  const image::NodePtr files = test_store.store.diffs().load(test_store.save_diff({size}));
  const auto piece = [&](uint64_t number) {
    return image::Extent{files->child("0")->info.content, size, number * TarStream::kPieceSize,
                         TarStream::kPieceSize};
  };
  const Fd blob = Fd::open(test_store.directory.path() / "blob", O_RDWR | O_CREAT, 0600);
  store::PieceExchange exchange;
  store::PieceExchange::Member early(exchange, {}, *files, blob);
  store::PieceExchange::Member other_codec(exchange, {Compression::Zstd}, *files, blob);
  EXPECT_FALSE(early.begin_piece(piece(0)).outgoing);
  early.note_written({.file_range = piece(0), .offset = 0, .length = 5, .crc = image::crc32("first")});

  store::PieceExchange::Member late(exchange, {}, *files, blob);
  early.begin_piece(piece(1)).outgoing.value().set_value("second");
  EXPECT_TRUE(early.begin_piece(piece(2)).outgoing);

  std::vector<char> buffer;
  EXPECT_FALSE(late.begin_piece(piece(0)).incoming);
  EXPECT_FALSE(late.find_written(piece(0), buffer));
  blob.write("first");
  EXPECT_EQ(late.find_written(piece(0), buffer), "first");
  EXPECT_FALSE(other_codec.find_written(piece(0), buffer));
  EXPECT_EQ(late.begin_piece(piece(1)).incoming.value().get(), "second");
  EXPECT_THROW(late.begin_piece(piece(2)).incoming.value().get(), std::future_error);
}

TEST(Layers, CachedLayerIsRebuiltOnlyIfItsBlobIsDamaged) {
  TestStore test_store;
  int diff_loads = 0;
  const auto find_diff = [&] {
    ++diff_loads;
    return test_store.save_diff({1000});
  };
  const auto make_layer = [&] {
    return store::Layers(test_store.store).of_diff(Digest(), find_diff, {}).blob;
  };
  const image::Descriptor blob = make_layer();

  // A changed mtime makes the store hash the blob again, but the blob is still intact.
  fs::last_write_time(test_store.store.blobs().path_of(blob.digest), fs::file_time_type::clock::now());
  EXPECT_EQ(make_layer().digest, blob.digest);
  EXPECT_EQ(diff_loads, 1);

  test_store.corrupt_blob(blob);
  EXPECT_EQ(make_layer().digest, blob.digest);
  EXPECT_EQ(diff_loads, 2);
  EXPECT_EQ(HashingReader(*test_store.store.blobs().open(blob)).finish(), blob.digest);
}

TEST(BlobStore, WritesAndReadsLargeBlobsExactly) {
  TestStore test_store;
  std::string data = "seed";
  while (data.size() < 18 * kMiB) data += Digest::of(data).hex() + data;
  for (const size_t size : {kMiB, kMiB + 1, 9 * kMiB, 17 * kMiB + 4097}) {
    const std::string_view blob = std::string_view(data).substr(0, size);
    const fs::path path = test_store.store.blobs().path_of(test_store.store.blobs().put(blob));
    EXPECT_TRUE(read_file(path) == blob) << size;
    std::vector<char> buffer;
    for (const size_t offset : {size_t{1}, size - 5000, size - 10}) {
      EXPECT_TRUE(read_direct(Fd::open(path, O_RDONLY), offset, 5000, buffer) == blob.substr(offset, 5000));
    }
  }
}

TEST(Exporter, MergesTooManyStepsWithoutChangingTheFiles) {
  TestStore test_store;
  Exporter exporter(test_store.store, {});
  store::SnapshotPtr top = store::Snapshot::scratch();
  image::Config config;
  std::vector<size_t> history_of_step;
  for (uint32_t step = 0; step < 300; ++step) {
    image::TreeEditor diff;
    // Every tenth step changes nothing. Every third step also deletes an earlier directory.
    if (step % 10 != 9) {
      diff.put(RootPath(std::to_string(step)), image::make_node({.uid = step}));
      if (step % 3 == 2) {
        diff.put(RootPath(std::to_string(step - 2)), image::make_node({.type = image::FileType::Deleted}));
      }
    }
    const store::DiffRef saved_diff = test_store.store.diffs().save(diff.finish());
    top = store::Snapshot::on_top(top, {.diff = saved_diff, .created = step});
    exporter.prepare(top);

    // Each step has a history entry, followed by the entry of an instruction that runs nothing.
    history_of_step.push_back(config.history.size());
    config.history.resize(config.history.size() + 2);
  }

  const image::Image image = exporter.finish(top, config, history_of_step).image.value_or(image::Image());
  EXPECT_EQ(image.layers.size(), kMaxLayersByStep);
  EXPECT_EQ(image.config.history.size(), 600);
  EXPECT_EQ(std::ranges::count(image.config.history, false, &image::HistoryEntry::empty_layer),
            kMaxLayersByStep);
  EXPECT_TRUE(store::is_unpacked(test_store.store, image));

  // A second store has no cached tree, so it must really unpack the layers.
  TestStore other_store;
  const image::NodePtr unpacked_tree = store::unpack(other_store.store, image);
  EXPECT_TRUE(image::diff_trees(top->tree(test_store.store), unpacked_tree)->children.empty());
}

}  // namespace
}  // namespace slipway::exporter
