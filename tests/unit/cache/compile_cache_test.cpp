// The results of compiles in the store, and in a shared cache in a temporary directory.

#include "cache/compile_cache.hpp"

#include <gtest/gtest.h>

#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "base/parallel.hpp"
#include "base/stopwatch.hpp"
#include "cache/compile_index.hpp"
#include "cache/prune.hpp"
#include "store/gc/collector.hpp"
#include "warning_recorder.hpp"

namespace slipway::cache {
namespace {

using Source = CompileCache::Source;
using Strings = std::vector<std::string>;

const Digest kCommand = Digest::of("cc -c a.c");

// A build with a store of its own.
struct CompilingHost {
  explicit CompilingHost(const Locations& locations = {}) : shared(store, registries, locations, tasks) {}

  std::optional<Strings> load(const std::string& record) {
    return compiles.load_files(kCommand, Digest::of(record));
  }
  fs::path file_of(const std::string& record) const {
    return store.compiles().path_of({kCommand, Digest::of(record)});
  }

  TempDir store_directory;
  store::Store store{store_directory.path()};
  registry::Registries registries{site::Settings()};
  WarningRecorder warnings;
  events::Tasks tasks{warnings};
  SharedCache shared;
  CompileCache compiles{store, shared};
};

void flip_byte(const fs::path& path, size_t offset) {
  std::string bytes = read_file(path);
  bytes.at(offset) ^= 1;
  write_file(path, bytes);
}

TEST(CompileCache, ReturnsWhatWasAdded) {
  CompilingHost host;
  EXPECT_EQ(host.compiles.find_records(kCommand, Source::Store), Strings());

  // The second file needs two frames, and the last file looks like compressed data.
  const Strings files{"", std::string(5 * kMiB, 'x') + "end", "", "\x28\xb5\x2f\xfd"};
  host.compiles.add(kCommand, {.record = "a", .files = files});
  host.compiles.add(kCommand, {.record = "", .files = {}});

  EXPECT_EQ(host.compiles.find_records(kCommand, Source::Store), Strings({"", "a"}));
  EXPECT_EQ(host.compiles.find_records(kCommand, Source::SharedCaches), Strings());
  EXPECT_EQ(host.load("a"), files);
  EXPECT_EQ(host.load(""), Strings());
  EXPECT_EQ(host.load("b"), std::nullopt);
  EXPECT_TRUE(host.store.index().has_grown());
}

TEST(CompileCache, KeepsTheMostRecentlyUsedResultsOfAKey) {
  CompilingHost host;
  for (const char* record : {"1", "2", "3", "4", "5", "6", "7", "8"}) host.compiles.add(kCommand, {record});
  host.load("1");
  host.compiles.add(kCommand, {"9"});
  EXPECT_EQ(host.compiles.find_records(kCommand, Source::Store),
            Strings({"9", "1", "8", "7", "6", "5", "4", "3"}));
}

TEST(CompileCache, NoDamageGivesAWrongResult) {
  CompilingHost host;
  const CompileResult result{.record = "the record", .files = {"an object", "a warning"}, .seconds = 2};
  host.compiles.add(kCommand, result);
  const fs::path path = host.file_of(result.record);
  const std::string intact = read_file(path);

  const auto expect_miss_or_right_result = [&] {
    for (const std::string& record : host.compiles.find_records(kCommand, Source::Store)) {
      EXPECT_EQ(record, result.record);
    }
    EXPECT_EQ(host.load(result.record).value_or(result.files), result.files);
  };
  for (size_t offset = 0; offset < intact.size(); ++offset) {
    write_file(path, intact);
    flip_byte(path, offset);
    expect_miss_or_right_result();
    write_file(path, intact.substr(0, offset));
    EXPECT_EQ(host.load(result.record), std::nullopt);
  }

  // A result under another result's name.
  write_file(host.file_of("another record"), intact);
  EXPECT_EQ(host.load("another record"), std::nullopt);
  EXPECT_FALSE(fs::exists(host.file_of("another record")));

  host.compiles.add(kCommand, result);
  EXPECT_EQ(host.load(result.record), result.files);
}

TEST(CompileCache, DropsAResultThatCannotBeSaved) {
  CompilingHost host;
  write_file(host.store.local() / store::kCompilesDirectory, "not a directory");
  host.compiles.add(kCommand, {"a"});
  EXPECT_EQ(host.compiles.find_records(kCommand, Source::Store), Strings());
  EXPECT_EQ(host.warnings.messages, Strings());
}

TEST(CompileCache, GcEvictsTheResultThatSavesTheLeastTime) {
  CompilingHost host;
  host.compiles.add(kCommand, {.record = "slow", .seconds = 30});
  host.compiles.add(kCommand, {.record = "quick", .seconds = 1});
  host.compiles.add(kCommand, {.record = "old", .seconds = 60});
  fs::last_write_time(host.file_of("old"), fs::file_time_type::clock::now() - std::chrono::days(9));

  const auto evict_one = [&] {
    const store::GcResult usage = store::collect_garbage(host.store, {.dry_run = true});
    EXPECT_EQ(usage.shares.at(0).category, "compiles");
    store::collect_garbage(host.store, {.budget = usage.before - 1});
    return host.compiles.find_records(kCommand, Source::Store);
  };
  EXPECT_EQ(evict_one(), Strings({"slow", "old"}));
  EXPECT_EQ(evict_one(), Strings({"slow"}));
  EXPECT_EQ(evict_one(), Strings());
  EXPECT_FALSE(fs::exists(host.file_of("slow").parent_path()));
}

TEST(CompileCache, GcRemovesDamagedResults) {
  CompilingHost host;
  for (const char* record : {"cut", "flipped", "intact"}) host.compiles.add(kCommand, {record, {"object"}});
  fs::resize_file(host.file_of("cut"), fs::file_size(host.file_of("cut")) - 1);
  flip_byte(host.file_of("flipped"), fs::file_size(host.file_of("flipped")) - 1);

  // A lost result of a compile is no reason to run a step again.
  EXPECT_EQ(store::collect_garbage(host.store, {}).broken, 0U);
  EXPECT_FALSE(fs::exists(host.file_of("cut")));

  const store::GcResult result =
      store::collect_garbage(host.store, {.verify_mode = store::VerifyMode::Hashes});
  EXPECT_EQ(result.damage, Strings({host.file_of("flipped").string() + " was damaged"}));
  EXPECT_EQ(host.compiles.find_records(kCommand, Source::Store), Strings({"intact"}));
}

class SharedCompilesTest : public testing::Test {
 protected:
  CompilingHost new_host() const { return CompilingHost({.from = {location_}, .to = {location_}}); }
  Strings shared_records() const { return new_host().compiles.find_records(kCommand, Source::SharedCaches); }

  void publish(const CompileResult& result) const {
    CompilingHost host = new_host();
    host.compiles.add(kCommand, result);
    host.shared.finish();
  }

  // The layout is spelt out here, because it is a released format.
  fs::path shared_file(const std::string& record) const {
    const std::string key = kCommand.hex();
    return directory_.path() / "slipway-cache-1/compiles-1" / key.substr(0, 2) / key.substr(2) /
           Digest::of(record).hex();
  }
  void age(const std::string& record, int days) const {
    fs::last_write_time(shared_file(record), fs::file_time_type::clock::now() - std::chrono::days(days));
  }

  TempDir directory_;
  Location location_{.directory = directory_.path()};
};

TEST_F(SharedCompilesTest, AnotherHostFindsAResultWhileTheBuildRuns) {
  CompilingHost reader = new_host();
  EXPECT_EQ(reader.compiles.find_records(kCommand, Source::SharedCaches), Strings());

  CompilingHost writer = new_host();
  writer.compiles.add(kCommand, {.record = "a", .files = {"object"}, .seconds = 7});
  const Stopwatch waited;
  while (reader.compiles.find_records(kCommand, Source::SharedCaches).empty()) {
    ASSERT_LT(waited.seconds(), 300) << "the result is never published";
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  EXPECT_EQ(reader.compiles.find_records(kCommand, Source::Store), Strings());
  EXPECT_EQ(reader.load("a"), Strings({"object"}));
  EXPECT_EQ(reader.store.compiles().read_header({kCommand, Digest::of("a")}).value().seconds, 7);
}

TEST_F(SharedCompilesTest, HitsReachTheWritableCachesThatLackThem) {
  publish({"remote", {"object"}});
  const TempDir other_directory;
  const Location other{.directory = other_directory.path()};

  CompilingHost host({.from = {location_}, .to = {other}});
  host.store.compiles().write(store::EncodedCompile::encode(kCommand, "local", {}, 1));
  host.load("remote");
  host.load("local");
  host.shared.finish();

  EXPECT_EQ(shared_records(), Strings({"remote"}));
  EXPECT_EQ(CompilingHost({.from = {other}}).compiles.find_records(kCommand, Source::SharedCaches),
            Strings({"local", "remote"}));
}

TEST_F(SharedCompilesTest, FinishPublishesWhatADestroyedCompileCacheHasAdded) {
  CompilingHost host = new_host();
  CompileCache(host.store, host.shared).add(kCommand, {"first"});
  host.shared.finish();
  EXPECT_EQ(shared_records(), Strings({"first"}));

  host.compiles.add(kCommand, {"second"});
  host.shared.finish();
  EXPECT_EQ(shared_records(), Strings({"second", "first"}));
}

TEST_F(SharedCompilesTest, ConcurrentWritersLoseNothing) {
  constexpr size_t kWriters = 4;
  parallel_for(
      kWriters, [&](size_t i) { publish({std::to_string(i)}); }, kWriters);
  EXPECT_EQ(shared_records().size(), kWriters);
}

TEST_F(SharedCompilesTest, DamageIsOneWarningAndIsRepaired) {
  for (const char* record : {"a", "b"}) {
    publish({record, {"object"}});
    flip_byte(shared_file(record), fs::file_size(shared_file(record)) - 1);
  }

  CompilingHost host = new_host();
  EXPECT_EQ(host.load("a"), std::nullopt);
  EXPECT_EQ(host.load("b"), std::nullopt);
  EXPECT_EQ(host.warnings.messages.size(), 1U);
  EXPECT_FALSE(host.shared.take_missing_content());

  host.compiles.add(kCommand, {"a", {"object"}});
  host.shared.finish();
  EXPECT_EQ(new_host().load("a"), Strings({"object"}));
  EXPECT_EQ(shared_records(), Strings({"a"}));
}

TEST_F(SharedCompilesTest, ASharedCacheReplacesADamagedResultOfTheStore) {
  CompilingHost host = new_host();
  host.compiles.add(kCommand, {"a", {"object"}});
  host.shared.finish();
  const std::string intact = read_file(host.file_of("a"));

  flip_byte(host.file_of("a"), intact.size() - 1);
  EXPECT_EQ(host.load("a"), Strings({"object"}));
  EXPECT_EQ(read_file(host.file_of("a")), intact);
}

TEST_F(SharedCompilesTest, AnUnwritableCacheIsOneWarningEvenIfItIsRequired) {
  write_file(directory_.path() / "slipway-cache-1", "not a directory");
  for (const bool is_required : {false, true}) {
    CompilingHost host = new_host();
    if (is_required) host.shared.make_required("");
    for (const char* record : {"a", "b"}) {
      host.compiles.add(kCommand, {record});
      host.shared.finish();
    }
    EXPECT_EQ(host.warnings.messages.size(), 1U);
    EXPECT_EQ(host.compiles.find_records(kCommand, Source::Store), Strings({"b", "a"}));
  }
}

TEST_F(SharedCompilesTest, PruningGoesByLastUse) {
  for (const char* record : {"used", "unused", "new", "cut"}) publish({record});
  age("used", 9);
  age("unused", 5);
  fs::resize_file(shared_file("cut"), 1);
  new_host().load("used");

  const int64_t yesterday = now() - 24 * 3600 * kNanosecondsPerSecond;
  const PruneResult planned =
      prune_directory(directory_.path(), {.limits = {.oldest_use = yesterday}, .dry_run = true});
  EXPECT_EQ(planned.compiles, 4U);
  EXPECT_EQ(planned.removed_compiles, 2U);
  EXPECT_EQ(planned.entries, 0U);
  EXPECT_TRUE(fs::exists(shared_file("unused")));

  EXPECT_EQ(prune_directory(directory_.path(), {.limits = {.oldest_use = yesterday}}).after, planned.after);
  EXPECT_EQ(shared_records(), Strings({"used", "new"}));
  prune_directory(directory_.path(), {.limits = {.max_size = planned.after - 1}});
  EXPECT_EQ(shared_records(), Strings({"used"}));
  EXPECT_EQ(prune_directory(directory_.path(), {.limits = {.max_size = 0}}).after, 0U);
  EXPECT_FALSE(fs::exists(shared_file("used").parent_path()));
}

TEST_F(SharedCompilesTest, PruningRemovesTheResultsThatNoLookupReaches) {
  CompilingHost host = new_host();
  for (const char* record : {"1", "2", "3", "4", "5", "6", "7", "8", "9"}) {
    host.compiles.add(kCommand, {record});
    host.shared.finish();
  }
  EXPECT_EQ(shared_records().size(), store::kResultsPerKey);
  EXPECT_EQ(prune_directory(directory_.path(), {}).removed_compiles, 1U);
  EXPECT_FALSE(fs::exists(shared_file("1")));
}

// Opening a repository sends no request.
CacheRepository repository_with_tag(const std::string& tag, registry::Registries& registries) {
  return {Location::parse("--cache-to", "localhost/cache:" + tag), registries};
}

TEST(CompileIndexTags, OnlyTheLongestIndexOfASeriesIsCurrent) {
  registry::Registries registries{site::Settings()};
  const std::string digest = Digest().hex();
  const Strings tags{"ci-cc1-aaaaaaaaaaaa-10-" + digest, "ci-cc1-aaaaaaaaaaaa-9-" + digest,
                     "ci-cc1-bbbbbbbbbbbb-1-" + digest,  "other-cc1-cccccccccccc-1-" + digest,
                     "ci-cc1-dddddddddddd-1-short",      "ci-v1-" + digest};

  const CompileIndexTags sorted = CompileIndexTags::among(repository_with_tag("ci", registries), tags);
  ASSERT_EQ(sorted.current.size(), 2U);
  EXPECT_EQ(sorted.current[0].tag, tags[0]);
  EXPECT_EQ(sorted.current[1].tag, tags[2]);
  ASSERT_EQ(sorted.outdated.size(), 1U);
  EXPECT_EQ(sorted.outdated[0].tag, tags[1]);
}

TEST(CompileIndexTags, LongNamesStayDistinctAndFitATag) {
  registry::Registries registries{site::Settings()};
  const std::string start(50, 'x');
  const std::string prefix = repository_with_tag(start + "a", registries).compile_index_prefix();
  EXPECT_NE(prefix, repository_with_tag(start + "b", registries).compile_index_prefix());
  EXPECT_LE((prefix + new_compile_series() + "-94-" + Digest().hex()).size(), 128U);
}

}  // namespace
}  // namespace slipway::cache
