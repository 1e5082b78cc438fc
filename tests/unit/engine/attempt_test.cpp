#include "engine/run/attempt.hpp"

#include <gtest/gtest.h>

#include <set>
#include <string>

namespace slipway::engine {
namespace {

TEST(Attempt, IsRemovedOnlyIfItsRecordIsAbsentOrDamaged) {
  const TempDir root;
  store::Store store(root.path() / "store");
  const auto create_attempt = [&](const std::string& name) {
    fs::path directory = store.local() / store::kStepsDirectory / name;
    fs::create_directories(directory);
    return directory;
  };

  const fs::path absent = create_attempt("absent");
  const fs::path truncated = create_attempt("truncated");
  write_file(truncated / "record", Encoder().text("slipway attempt 1").bytes());

  // Reading a directory fails with EISDIR, and opening a symlink loop fails with ELOOP.
  // These errors stand in for EIO and EMFILE.
  const fs::path read_fails = create_attempt("read-fails");
  fs::create_directory(read_fails / "record");
  const fs::path open_fails = create_attempt("open-fails");
  fs::create_symlink("record", open_fails / "record");

  std::set<fs::path> reported;
  for (const fs::path& directory : {absent, truncated, read_fails, open_fails}) {
    const auto note_error = [&](const Error&) { reported.insert(directory); };
    EXPECT_FALSE(Attempt::open(store, directory.filename(), note_error).has_value()) << directory;
  }
  EXPECT_EQ(reported, (std::set<fs::path>{truncated, read_fails, open_fails}));
  EXPECT_FALSE(fs::exists(absent));
  EXPECT_FALSE(fs::exists(truncated));
  EXPECT_TRUE(fs::exists(read_fails));
  EXPECT_TRUE(fs::exists(open_fails));
}

}  // namespace
}  // namespace slipway::engine
