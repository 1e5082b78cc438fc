// How the store notices what other programs have done to its files.

#include <fcntl.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "store/database.hpp"
#include "store/fingerprint.hpp"
#include "store/inventory.hpp"
#include "store/sparse.hpp"
#include "store/store.hpp"

namespace slipway::store {
namespace {

struct TreeChange {
  const char* name;
  std::function<void(const fs::path& root)> apply;
  bool is_loss = true;
};

const std::vector<TreeChange> kTreeChanges{
    {"delete a file", [](const fs::path& root) { fs::remove(root / "a/b/file"); }},
    {"delete an empty directory", [](const fs::path& root) { fs::remove(root / "empty"); }},
    {"truncate", [](const fs::path& root) { fs::resize_file(root / "a/b/file", 1); }},
    {"chmod", [](const fs::path& root) { fs::permissions(root / "a/b/file", fs::perms::owner_all); }},
    {"rename", [](const fs::path& root) { fs::rename(root / "a/b", root / "a/c"); }},
    {"delete everything", [](const fs::path& root) { remove_tree(root); }},
    {"add a file", [](const fs::path& root) { write_file(root / "a/new", ""); }, /*is_loss=*/false}};

TEST(Damage, FingerprintsSeeEveryChangeAndInventoriesEveryLoss) {
  for (const TreeChange& change : kTreeChanges) {
    SCOPED_TRACE(change.name);
    const TempDir directory;
    const EmulatedOwners owners(directory.path() / "owners");
    const fs::path root = directory.path() / "upper";
    fs::create_directories(root / "a/b");
    fs::create_directories(root / "empty");
    write_file(root / "a/b/file", "content");

    const Inventory inventory = Inventory::of_upper_directory(root, owners);
    EXPECT_EQ(inventory.check(), Inventory::Verdict::Unknown);
    inventory.try_take();
    const Fingerprint before = fingerprint_of(root, owners);
    EXPECT_EQ(before.entry_count, 4U);
    EXPECT_EQ(fingerprint_of(root, owners).digest, before.digest);

    change.apply(root);
    EXPECT_NE(fingerprint_of(root, owners).digest, before.digest);
    EXPECT_EQ(inventory.check() == Inventory::Verdict::Damaged, change.is_loss);
  }
}

TEST(Damage, ADirectoryThatWasInUseIsTrustedOnlyInItsPlace) {
  const TempDir directory;
  const EmulatedOwners owners(directory.path() / "owners");
  const fs::path root = directory.path() / "upper";
  fs::create_directory(root);
  const Inventory inventory = Inventory::of_upper_directory(root, owners);
  inventory.begin_changes();
  write_file(root / "file", "content");
  EXPECT_EQ(inventory.check(), Inventory::Verdict::Intact);

  fs::rename(root, directory.path() / "original");
  fs::copy(directory.path() / "original", root);
  EXPECT_EQ(inventory.check(), Inventory::Verdict::Damaged);
}

TEST(Damage, AChangedRecordIsNeverReturned) {
  const TempDir directory;
  const fs::path file = directory.path() / "index.db";
  Index index(file, "boot");
  index.put(RecordKind::Step, "key", "value");
  EXPECT_TRUE(index.check_integrity());

  Database(file).execute("UPDATE records SET value = 'valve'");
  EXPECT_FALSE(index.check_integrity());
  EXPECT_THROW(index.get(RecordKind::Step, "key"), Error);
}

TEST(Damage, ALostDiffCanBeSavedAgainByTheSameProcess) {
  image::TreeEditor editor;
  editor.make_directories(RootPath("/a"), {});
  const image::NodePtr tree = editor.finish();
  const TempDir elsewhere;
  const DiffRef diff = Store(elsewhere.path()).diffs().save(tree);

  const TempDir directory;
  Store store(directory.path());
  EXPECT_THROW(store.diffs().load(diff), Error);
  store.diffs().save(tree);
  EXPECT_TRUE(store.diffs().load(diff)->child("a"));
}

TEST(Damage, TheFormatFileIsRestoredOnlyInAStore) {
  const TempDir directory;
  const fs::path format = directory.path() / "format";
  fs::create_directory(directory.path() / "local");
  EXPECT_THROW(Store{directory.path()}, Error);

  fs::create_directories(directory.path() / "blobs/sha256");
  for (const char* rest : {"", "slipway st"}) {
    write_file(format, rest);
    const Store store(directory.path());
    EXPECT_EQ(read_file(format), "slipway store 1\n");
  }
}

TEST(SparseFiles, KeepEveryByte) {
  const std::string hole(100 * kKiB, '\0');
  for (const std::string& bytes : {hole, "a" + hole, hole + "b", "a" + hole + "b" + hole + "c"}) {
    const TempDir directory;
    AtomicFile file(directory.path(), Durability::Deferred);
    SparseWriter writer(file);
    writer.write(bytes);
    writer.write(bytes);
    writer.finish();

    const fs::path copy = directory.path() / "copy";
    write_file(copy, "");
    clone_sparse_file(file.fd(), Fd::open(copy, O_WRONLY));
    EXPECT_TRUE(read_file(copy) == bytes + bytes);
  }
}

}  // namespace
}  // namespace slipway::store
