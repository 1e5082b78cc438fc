// Which entries pruning removes, what pruning leaves in a directory, and how an entry's packs are merged.

#include "cache/prune.hpp"

#include <gtest/gtest.h>

#include <chrono>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "cache/backend.hpp"
#include "cache/directory_storage.hpp"

namespace slipway::cache {
namespace {

// Entries and blobs are named by letters. Each blob has 10 bytes.
struct LetterEntry {
  char name;
  int64_t last_use;
  std::string blobs;
  std::string needs;
};

Digest letter_digest(char letter) { return Digest::of(std::string(1, letter)); }

std::string removed_letters(const std::vector<LetterEntry>& letters, const RetentionLimits& limits) {
  EntrySummaries entries;
  for (const LetterEntry& letter : letters) {
    EntrySummary& entry = entries[letter_digest(letter.name)];
    entry.last_use = letter.last_use;
    for (const char blob : letter.blobs) entry.blobs[letter_digest(blob)] = 10;
    for (const char need : letter.needs) entry.needs.push_back(letter_digest(need));
  }

  const std::set<Digest> removed = entries_to_remove(entries, limits);
  std::string names;
  for (const LetterEntry& letter : letters) {
    if (removed.contains(letter_digest(letter.name))) names += letter.name;
  }
  return names;
}

TEST(Retention, RemovesTheLeastRecentlyUsedAndCountsSharedBlobsOnce) {
  const std::vector<LetterEntry> entries{{'a', 1, "x"}, {'b', 2, "yz"}, {'c', 3, "z"}};
  EXPECT_EQ(removed_letters(entries, {}), "");
  EXPECT_EQ(removed_letters(entries, {.max_size = 30}), "");
  EXPECT_EQ(removed_letters(entries, {.max_size = 29}), "a");
  EXPECT_EQ(removed_letters(entries, {.max_size = 0}), "abc");
  EXPECT_EQ(removed_letters(entries, {.oldest_use = 2}), "a");
  EXPECT_EQ(removed_letters(entries, {.max_size = 10, .oldest_use = 2}), "ab");
}

TEST(Retention, RemovesTheLastStepsOfABuildFirst) {
  const std::vector<LetterEntry> chain{{'a', 1, "x", "?"}, {'b', 2, "y", "a"}, {'c', 3, "z", "b"}};
  EXPECT_EQ(removed_letters(chain, {.max_size = 20}), "c");
  EXPECT_EQ(removed_letters(chain, {.oldest_use = 3}), "");
  EXPECT_EQ(removed_letters({{'a', 1, "x", "b"}, {'b', 2, "y", "ab"}}, {.max_size = 10}), "b");
}

TEST(PackPlan, KeepsEveryContentAndTheLargestPacksWithinAnyLimit) {
  std::vector<PlannedPack> packs;
  for (uint64_t size = 1; size <= 600; ++size) {
    packs.push_back({.contents = {{Digest::of(std::to_string(size)), size}}, .blob = image::Descriptor()});
  }
  for (const size_t limit : {1, 2, 3, 190, 599, 600}) {
    const std::vector<PlannedPack> merged = merge_packs(packs, limit);
    EXPECT_EQ(merged.size(), limit);

    std::multiset<uint64_t> sizes;
    for (const PlannedPack& pack : merged) {
      EXPECT_FALSE(pack.contents.empty());
      EXPECT_TRUE(!pack.blob || pack.contents.size() == 1) << "no blob of the cache holds a merged pack";
      for (const auto& [content, size] : pack.contents) sizes.insert(size);
    }
    EXPECT_EQ(sizes.size(), 600U);
    EXPECT_EQ(std::set<uint64_t>(sizes.begin(), sizes.end()).size(), 600U);
  }
  EXPECT_EQ(merge_packs(packs, 2).front().contents.front().second, 600U);
}

class DirectoryPruningTest : public testing::Test {
 protected:
  // Every entry has the same file, and so lists the same pack.
  void put(const Digest& name) {
    image::TreeEditor tree;
    const image::FileInfo info{
        .type = image::FileType::Regular, .size = 4, .content = store_.contents().add("text")};
    tree.put(RootPath("/file"), image::make_node(info));
    backend_.put(name, {.head = name.hex(), .tree = tree.finish()}, nullptr, {});
  }

  fs::path write_old_file(const fs::path& path) const {
    fs::create_directories(path.parent_path());
    write_file(path, "old");
    fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::hours(2));
    return path;
  }

  TempDir directory_;
  TempDir store_directory_;
  store::Store store_{store_directory_.path()};
  registry::Registries registries_{site::Settings()};
  Backend backend_{store_, {.directory = directory_.path()}, registries_};
  DirectoryStorage storage_{directory_.path()};
};

TEST_F(DirectoryPruningTest, RemovesOnlyItsOwnOldGarbage) {
  put(letter_digest('a'));
  const fs::path damaged_entry = write_old_file(storage_.entry_path(letter_digest('b')));
  const fs::path old_blob = write_old_file(storage_.blob_path(letter_digest('c')));
  const fs::path old_temporary_file = write_old_file(old_blob.parent_path() / ".slipway-1234");
  const fs::path foreign_file = write_old_file(old_blob.parent_path() / "notes");
  const fs::path blob_of_running_upload = write_old_file(storage_.blob_path(letter_digest('d')));
  write_file(blob_of_running_upload, "new");

  const TempDir outside;
  const fs::path linked_file = write_old_file(outside.path() / ".slipway-1234");
  fs::create_directory_symlink(outside.path(), storage_.blobs_directory() / "link");

  EXPECT_EQ(prune_directory(directory_.path(), {}).removed, 1U);
  for (const fs::path& path : {damaged_entry, old_blob, old_temporary_file})
    EXPECT_FALSE(fs::exists(path)) << path;
  for (const fs::path& path : {foreign_file, blob_of_running_upload, linked_file})
    EXPECT_TRUE(fs::exists(path)) << path;
  EXPECT_TRUE(backend_.contains(letter_digest('a'), letter_digest('a').hex()));
}

TEST_F(DirectoryPruningTest, RestoresABlobThatKilledPruningLeftHidden) {
  put(letter_digest('a'));
  const fs::path pack = storage_.blob_path(backend_.pack_of(Digest::of("text")).value().digest);
  fs::rename(pack, pack.string() + ".pruned");
  prune_directory(directory_.path(), {});
  EXPECT_TRUE(fs::exists(pack));
}

TEST_F(DirectoryPruningTest, LeavesNoEntryWithoutItsBlobsBesideAWriter) {
  for (int round = 0; round < 30; ++round) {
    const Digest name = Digest::of(std::to_string(round));
    {
      const std::jthread pruner([&] { prune_directory(directory_.path(), {.limits = {.max_size = 0}}); });
      put(name);
    }
    const std::optional<std::string> manifest = storage_.find_manifest(name);
    if (!manifest) continue;
    for (const auto& [digest, size] : EntrySummary::of_manifest(*manifest).blobs) {
      EXPECT_TRUE(storage_.still_has({.digest = digest, .size = size})) << "round " << round;
    }
  }
}

}  // namespace
}  // namespace slipway::cache
