// These tests use a cache in a temporary directory. Each Host stands for a build on another machine.

#include "cache/shared_cache.hpp"

#include <gtest/gtest.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cache/pack.hpp"
#include "image/compression.hpp"
#include "image/documents.hpp"
#include "store/tree_files.hpp"
#include "warning_recorder.hpp"

namespace slipway::cache {
namespace {

using Age = SharedCache::Age;
using Files = std::map<std::string, std::string>;  // the bytes of each file, by path

const Digest kKey = Digest::of("a step");
const Digest kOtherKey = Digest::of("another step");

// A build that starts with an empty store, and both reads and writes the cache.
struct Host {
  explicit Host(const fs::path& cache_directory)
      : location{.directory = cache_directory},
        cache(store, registries, {.from = {location}, .to = {location}}, tasks) {}

  // Makes the build a part of a run on several hosts, as a worker does.
  void join_run(const std::string& run_id) {
    cache.make_required(run_id);
    cache.prefer_over_store();
  }

  // The result of a step that wrote `files`.
  store::StepResult run_step(const Files& files) {
    image::TreeEditor tree;
    for (const auto& [path, bytes] : files) {
      const image::FileInfo info{
          .type = image::FileType::Regular, .size = bytes.size(), .content = store.contents().add(bytes)};
      tree.put(RootPath(path), image::make_node(info));
    }
    return {.diff = store.diffs().save(tree.finish()), .created = 123, .seconds = 4.5};
  }

  void publish(const Digest& key, const Files& files) {
    cache.publish_step(key, run_step(files));
    cache.finish();
  }

  std::string read(const store::StepResult& step, const std::string& path) {
    return store::read_tree_file(store.diffs().load(step.diff), RootPath(path), store.contents()).value();
  }

  bool has_content(const std::string& bytes) { return store.contents().has(Digest::of(bytes), bytes.size()); }
  bool has_step(const Digest& key) { return store.index().has(store::RecordKind::Step, key.bytes()); }

  bool warned_once_about(const std::string& fragment) const {
    return warnings.messages.size() == 1 && warnings.messages.front().find(fragment) != std::string::npos;
  }

  TempDir store_directory;
  store::Store store{store_directory.path()};
  registry::Registries registries{site::Settings()};
  WarningRecorder warnings;
  events::Tasks tasks{warnings};
  Location location;
  SharedCache cache;
};

class SharedCacheTest : public testing::Test {
 protected:
  Host new_host() const { return Host(directory_.path()); }

  // The layout is spelt out here, because it is a released format.
  fs::path cache_file(const std::string& kind, const Digest& digest) const {
    const std::string hex = digest.hex();
    return directory_.path() / "slipway-cache-1" / kind / hex.substr(0, 2) / hex.substr(2);
  }

  // The files of an entry's record, which comes first, and of its packs.
  std::vector<fs::path> layer_files(const Digest& key) const {
    const std::string line = read_file(cache_file("entries", key));
    const Digest manifest = Digest::parse(line.substr(0, line.find('\n')));
    const image::Document document = image::Document::parse(read_file(cache_file("blobs", manifest)));

    std::vector<fs::path> files;
    for (const image::Descriptor& layer : document.parts) files.push_back(cache_file("blobs", layer.digest));
    return files;
  }

  // Changes the bytes of a file, but not its size.
  static void scramble(const fs::path& file) { write_file(file, std::string(fs::file_size(file), '?')); }

  TempDir directory_;
};

TEST_F(SharedCacheTest, AnotherHostFindsAPublishedStep) {
  Host writer = new_host();
  const store::StepResult published = writer.run_step({{"/a", "alpha"}, {"/empty", ""}});
  store::StepResult resumed = published;
  resumed.resumed = true;
  writer.cache.publish_step(kKey, published);
  writer.cache.publish_step(kOtherKey, resumed);
  writer.cache.publish(Digest::of("a name"), {.head = "a head"});
  writer.cache.finish();

  Host reader = new_host();
  const store::StepResult hit = reader.cache.find_step(kKey, Age::Any).value();
  EXPECT_EQ(hit.encode(), published.encode());
  EXPECT_EQ(reader.read(hit, "/a"), "alpha");
  EXPECT_EQ(reader.read(hit, "/empty"), "");
  EXPECT_EQ(reader.cache.find(Digest::of("a name")).value().head, "a head");
  EXPECT_FALSE(reader.cache.find_step(kOtherKey, Age::Any)) << "a resumed step must not be published";
  EXPECT_TRUE(reader.warnings.messages.empty());
}

// Released versions read these bytes. They are compared uncompressed, since zstd's output may vary.
TEST_F(SharedCacheTest, RecordsAndPacksKeepTheReleasedFormat) {
  Host writer = new_host();
  writer.join_run("run 1");
  store::StepResult step = writer.run_step({{"/a", "alpha"}, {"/b", "beta"}, {"/copy", "alpha"}});
  step.needs = {kOtherKey};
  writer.cache.publish_step(kKey, step);

  const auto decompressed = [](const fs::path& path) {
    FileReader file(path);
    return image::decompress(file)->read_all(kMiB, "a blob");
  };
  const std::vector<fs::path> layers = layer_files(kKey);
  using std::string_literals::operator""s;
  EXPECT_EQ(decompressed(layers.at(1)), "\5\0\0\0\0\0\0\0alpha\4\0\0\0\0\0\0\0beta"s);
  EXPECT_EQ(Digest::of(decompressed(layers.at(0))).hex(),
            "9e0a62ce8966365a358b5e4690f01e9e1f6450855c3a62946cca47ea60e578e4");
}

TEST_F(SharedCacheTest, ContentIsFetchedOnlyWhenItIsRead) {
  Host writer = new_host();
  writer.publish(kKey, {{"/a", "alpha"}, {"/b", "beta"}});
  writer.publish(kOtherKey, {{"/c", "gamma"}});

  Host reader = new_host();
  const store::StepResult hit = reader.cache.find_step(kKey, Age::Any).value();
  ASSERT_TRUE(reader.cache.find_step(kOtherKey, Age::Any));
  EXPECT_FALSE(reader.has_content("alpha"));

  EXPECT_EQ(reader.read(hit, "/a"), "alpha");
  EXPECT_TRUE(reader.has_content("beta")) << "small files share a pack";
  EXPECT_FALSE(reader.has_content("gamma"));

  // Only a hit that has all its content becomes a step of the local store.
  reader.cache.finish();
  EXPECT_TRUE(reader.has_step(kKey));
  EXPECT_FALSE(reader.has_step(kOtherKey));
}

TEST_F(SharedCacheTest, AnEntryReusesThePacksOfAnEarlierHit) {
  new_host().publish(kKey, {{"/a", "alpha"}, {"/b", "beta"}});

  Host writer = new_host();
  ASSERT_TRUE(writer.cache.find_step(kKey, Age::Any));
  writer.publish(kOtherKey, {{"/moved", "alpha"}, {"/new", "gamma"}});

  const std::vector<fs::path> layers = layer_files(kOtherKey);
  ASSERT_EQ(layers.size(), 3U) << "the record, the old pack and a new pack";
  EXPECT_TRUE(layers[1] == layer_files(kKey).at(1));

  Host reader = new_host();
  const store::StepResult hit = reader.cache.find_step(kOtherKey, Age::Any).value();
  EXPECT_EQ(reader.read(hit, "/moved"), "alpha");
  EXPECT_EQ(reader.read(hit, "/new"), "gamma");
}

TEST(Packs, LargeContentIsAloneAndSmallContentSharesPacksOf32MiB) {
  store::ContentList contents{{Digest(), 1}, {Digest(), 4 * kMiB}};
  contents.insert(contents.end(), 10, {Digest(), 4 * kMiB - 1});

  std::string contents_per_pack;
  for (const store::ContentList& pack : group_into_packs(contents)) {
    contents_per_pack += std::to_string(pack.size()) + " ";
  }
  EXPECT_EQ(contents_per_pack, "9 1 2 ");
}

TEST_F(SharedCacheTest, ALostPackTurnsItsEntryIntoAMissUntilTheStepIsPublishedAgain) {
  const Files files{{"/a", "alpha"}};
  new_host().publish(kKey, files);
  const fs::path pack = layer_files(kKey).at(1);

  for (const bool is_deleted : {false, true}) {
    SCOPED_TRACE(is_deleted ? "deleted" : "scrambled");
    scramble(pack);
    if (is_deleted) fs::remove(pack);

    Host host = new_host();
    const store::StepResult hit = host.cache.find_step(kKey, Age::Any).value();
    EXPECT_THROW(host.read(hit, "/a"), Error);
    EXPECT_TRUE(host.warned_once_about("has lost files"));
    EXPECT_TRUE(host.store.contents().take_damage());
    EXPECT_TRUE(host.cache.take_missing_content());
    EXPECT_FALSE(host.cache.take_missing_content());
    EXPECT_FALSE(host.cache.find_step(kKey, Age::Any));

    // The step runs again, at a later time, and its upload repairs the cache.
    store::StepResult rerun = host.run_step(files);
    rerun.created = hit.created + 1;
    host.cache.publish_step(kKey, rerun);
    host.cache.finish();

    Host reader = new_host();
    EXPECT_EQ(reader.read(reader.cache.find_step(kKey, Age::Any).value(), "/a"), "alpha");
  }
}

TEST_F(SharedCacheTest, ADamagedEntryIsAMissAndTheCacheStaysInUse) {
  Host writer = new_host();
  writer.publish(kKey, {{"/a", "alpha"}});
  writer.publish(kOtherKey, {{"/b", "beta"}});

  const auto expect_damage = [&](const std::string& cause) {
    Host reader = new_host();
    EXPECT_FALSE(reader.cache.find_step(kKey, Age::Any)) << cause;
    EXPECT_TRUE(reader.warned_once_about(cause)) << cause;
    EXPECT_TRUE(reader.cache.find_step(kOtherKey, Age::Any)) << cause;
  };
  scramble(layer_files(kKey).front());
  expect_damage("is damaged");
  write_file(cache_file("entries", kKey), read_file(cache_file("entries", kOtherKey)));
  expect_damage("belongs to another entry");
  scramble(cache_file("entries", kKey));
  expect_damage("is damaged");
}

TEST_F(SharedCacheTest, AnUnwritableCacheIsAWarningUnlessItIsRequired) {
  write_file(directory_.path() / "slipway-cache-1", "a file where a directory should be");

  Host host = new_host();
  host.publish(kKey, {{"/a", "alpha"}});
  host.publish(kOtherKey, {{"/b", "beta"}});
  EXPECT_TRUE(host.warned_once_about("cannot be written"));

  Host worker = new_host();
  worker.join_run("");
  EXPECT_THROW(worker.publish(kKey, {{"/a", "alpha"}}), Error);
}

TEST_F(SharedCacheTest, ThisRunAcceptsOnlyStepsWithTheSameRunId) {
  Host writer = new_host();
  writer.join_run("run 1");
  writer.publish(kKey, {{"/a", "alpha"}});
  new_host().publish(kOtherKey, {{"/b", "beta"}});

  Host reader = new_host();
  for (const std::string run_id : {"", "run 1", "run 2"}) {
    reader.join_run(run_id);
    EXPECT_EQ(reader.cache.find_step(kKey, Age::ThisRun).has_value(), run_id == "run 1") << run_id;
    EXPECT_FALSE(reader.cache.find_step(kOtherKey, Age::ThisRun)) << run_id;
    EXPECT_TRUE(reader.cache.find_step(kKey, Age::Any)) << run_id;
  }
}

TEST_F(SharedCacheTest, PublishOrAdoptLetsTheFirstResultOfARunWin) {
  struct Case {
    std::string output;  // what the step writes on this host
    std::optional<std::string> run_id;
    Age age;
    std::string winner;  // what the host continues with, and what the cache then has
  };
  // The cases follow each other on the same cache.
  const std::vector<Case> cases{
      {"first", "run 1", Age::ThisRun, "first"},
      {"same run", "run 1", Age::ThisRun, "first"},
      {"any age will do", "run 2", Age::Any, "first"},
      {"new run", "run 2", Age::ThisRun, "new run"},
      {"single host", std::nullopt, Age::Any, "single host"},
  };
  for (const Case& test : cases) {
    Host host = new_host();
    if (test.run_id) host.join_run(*test.run_id);
    const store::StepResult ran = host.run_step({{"/out", test.output}});
    const store::StepResult result = host.cache.publish_or_adopt(kKey, ran, test.age);
    host.cache.finish();

    EXPECT_EQ(host.read(result, "/out"), test.winner) << test.output;
    EXPECT_EQ(host.cache.find_step(kKey, Age::Any).value().encode(), result.encode()) << test.output;
  }
}

}  // namespace
}  // namespace slipway::cache
