// The results of compiles in the store, and in a shared cache in a temporary directory.

#include "cache/compile_cache.hpp"

#include <gtest/gtest.h>

#include <string>
#include <vector>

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

}  // namespace
}  // namespace slipway::cache
