#include "engine/inputs/context_reading.hpp"

#include <gtest/gtest.h>
#include <linux/magic.h>

#include "base/files.hpp"
#include "engine/inputs/context_directory.hpp"
#include "engine/inputs/repetition.hpp"
#include "trees.hpp"

namespace slipway::engine {
namespace {

// A real context with the files "early" and "d/late". `edit` runs whenever a file is about to be read.
struct EditedContext {
  TempDir directory;
  fs::path root = directory.path() / "context";
  store::Store store{directory.path() / "store"};
  std::function<void(uint64_t size)> edit;

  EditedContext() {
    fs::create_directories(root / "d");
    write_file(root / "early", "1");
    write_file(root / "d/late", "old");
  }

  // The content of the files that "early" and then "d/*" select.
  std::string read() {
    ContextDirectory context(store, root, root / ".dockerignore", DryRun::No, edit);
    const std::vector<ContextRequest> requests{{.files = {.pattern = "early"}},
                                               {.files = {.pattern = "d/*"}}};
    const ContextResults results =
        read_one_version(requests, [&](const plan::Source&) -> FileSource& { return context; });

    std::vector<std::string> texts;
    for (const ContextRequest& request : requests) {
      const ContextResult& result = results.at(digest_of("", request.files));
      if (result.failure) throw Error(*result.failure);
      for (const SelectedFile& file : result.selection) {
        texts.push_back(store.contents().read_all(file.node->info.content, file.node->info.size));
      }
    }
    return join(texts, " ");
  }
};

TEST(ContextReading, AnEditBetweenTwoFilesGivesOneVersionOfBoth) {
  const std::vector<std::pair<std::function<void(const fs::path&)>, std::string>> cases{
      {[](const fs::path& root) { write_file(root / "d/late", "newer"); }, "22 newer"},
      {[](const fs::path& root) { write_file(root / "d/more", "added"); }, "22 old added"},
      {[](const fs::path& root) { fs::remove(root / "d/late"); }, "22"},
  };
  for (const auto& one_case : cases) {
    EditedContext context;
    context.edit = [&](uint64_t size) {
      const bool is_reading_old_late_file = size == 3;
      if (!is_reading_old_late_file) return;
      write_file(context.root / "early", "22");
      one_case.first(context.root);
    };
    // If this test was slow to start, the files look old, and one pass reads the whole old version.
    const std::string version = context.read();
    EXPECT_TRUE(version == one_case.second || version == "1 old") << version;
  }
}

TEST(ContextReading, AFileThatKeepsChangingIsNamed) {
  EditedContext context;
  context.edit = [&](uint64_t size) {
    if (size >= 3) write_file(context.root / "d/late", std::string(size + 1, 'x'));
  };
  try {
    context.read();
    FAIL();
  } catch (const Error& error) {
    EXPECT_TRUE(std::string(error.what()).starts_with("\"late\" keeps changing")) << error.what();
  }
}

TEST(FileDigestCache, TrustsOnlyRealAndSettledChangeTimes) {
  constexpr int64_t kPresent = 1000 * kNanosecondsPerSecond;
  constexpr int64_t kWholeSecond = 900 * kNanosecondsPerSecond;
  constexpr int64_t kLustre = 0x0bd00bd0;
  constexpr int64_t kFuse = 0x65735546;
  const auto is_trusted = [&](int64_t type, int64_t changed) {
    return shows_later_changes(change_times_of(type), MountIdentity::Reusable, changed, kPresent);
  };
  for (const int64_t type : {EXT4_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, NFS_SUPER_MAGIC}) {
    EXPECT_TRUE(is_trusted(type, kWholeSecond + 1));
    EXPECT_FALSE(is_trusted(type, kWholeSecond));
    EXPECT_FALSE(is_trusted(type, kPresent - 1));
  }
  EXPECT_TRUE(is_trusted(kLustre, kWholeSecond));
  EXPECT_TRUE(shows_later_changes(ChangeTimes::ThisHost, MountIdentity::Unique, kWholeSecond, kPresent));
  EXPECT_FALSE(shows_later_changes(ChangeTimes::Server, MountIdentity::Unique, kWholeSecond, kPresent));
  for (const int64_t type :
       std::vector<int64_t>{SQUASHFS_MAGIC, ISOFS_SUPER_MAGIC, MSDOS_SUPER_MAGIC, kFuse}) {
    EXPECT_FALSE(is_trusted(type, kWholeSecond + 1));
  }
}

TEST(Repetition, RefusesMultipliedFilesButNotManyFiles) {
  constexpr RepetitionLimits kLimits{.files = 100, .copies = 10};
  image::NodePtr doubled = make_tree({"f"});
  for (int stage = 0; stage < 7; ++stage) {
    if (stage < 5) {
      EXPECT_NO_THROW(refuse_repeated_files({{.node = doubled}}, kLimits));
    }
    image::TreeEditor editor;
    editor.put(RootPath("a"), doubled);
    editor.put(RootPath("b"), doubled);
    doubled = editor.finish();
  }
  EXPECT_THROW(refuse_repeated_files({{.node = doubled}}, kLimits), Error);

  Entries data_set;
  for (int i = 0; i < 400; ++i) {
    data_set.push_back(std::to_string(i / 20) + "/" + std::to_string(i % 20) + "=" + std::to_string(i));
  }
  EXPECT_NO_THROW(refuse_repeated_files({{.node = make_tree(data_set)}}, kLimits));
}

}  // namespace
}  // namespace slipway::engine
