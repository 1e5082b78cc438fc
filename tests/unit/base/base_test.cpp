#include <fcntl.h>
#include <gtest/gtest.h>

#include <atomic>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/parallel.hpp"
#include "base/process.hpp"
#include "base/root_path.hpp"
#include "base/text.hpp"

namespace slipway {
namespace {

TEST(RootPath, CannotLeaveTheRoot) {
  EXPECT_EQ(RootPath("../../a//b/./c/..").str(), "/a/b");
  EXPECT_EQ((RootPath("/a") / "/../../b").str(), "/b");
  EXPECT_EQ(RootPath("/a").resolve("/b").str(), "/b");
  EXPECT_TRUE(RootPath("/a").contains(RootPath("/a/b")));
  EXPECT_FALSE(RootPath("/a").contains(RootPath("/ab")));
}

TEST(Digest, MatchesTheStandardsVectors) {
  EXPECT_EQ(Digest::of("abc").hex(), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(Digest::of(""), Digest());
  EXPECT_EQ(Digest::parse(Digest::of("abc").str()), Digest::of("abc"));
  EXPECT_FALSE(Digest::try_parse("sha256:../../etc/passwd"));
}

TEST(KeyHasher, FieldsDoNotRunTogether) {
  EXPECT_NE(KeyHasher("k").add_all("a", {"xy", "z"}).finish(),
            KeyHasher("k").add_all("a", {"x", "yz"}).finish());
}

TEST(Units, Sizes) {
  EXPECT_EQ(parse_size("1.5GB"), 1'500'000'000U);
  EXPECT_EQ(parse_size("2g"), 2 * kGiB);
  EXPECT_EQ(parse_size("64 MiB"), 64 * kMiB);
  for (const char* bad : {"", "-1", "1x", "GB", "1e99", "inf"}) EXPECT_FALSE(parse_size(bad)) << bad;
  EXPECT_EQ(format_size(2'800'000'000), "2.8 GB");
}

TEST(Text, ShellQuotedWordsSurviveAShell) {
  const std::string nasty = "a 'b' \"$(c)\" \\ \n*";
  EXPECT_EQ(run_command({.args = {"sh", "-c", "printf %s " + shell_quote(nasty)}}).output, nasty);
}

TEST(Command, GetsInputAndEnvironmentAndGivesStatus) {
  const auto result = run_command(
      {.args = {"sh", "-c", "cat; echo $A$HOME >&2; exit 3"}, .env = {"A=1", "HOME"}, .input = "in"});
  EXPECT_EQ(result.output, "in");
  EXPECT_EQ(result.errors, "1\n");
  EXPECT_EQ(result.status, 3);
}

TEST(AtomicFile, AppearsOnlyOnCommit) {
  const TempDir directory;
  write_file(directory.path() / "f", "old");
  AtomicFile(directory.path(), Durability::Synced).write("dropped");
  AtomicFile file(directory.path(), Durability::Synced);
  file.write("new");
  EXPECT_EQ(read_file(directory.path() / "f"), "old");
  file.commit(directory.path() / "f");
  EXPECT_EQ(read_file(directory.path() / "f"), "new");
  EXPECT_EQ(list_directory(Fd::open(directory.path(), O_RDONLY)), std::vector<std::string>{"f"});
}

TEST(RemoveTree, GoesDeeperThanAPathCanAndFollowsNoLink) {
  const TempDir directory;
  create_private_directory(directory.path() / "kept/inside");
  create_private_directory(directory.path() / "deep");
  fs::create_symlink(directory.path() / "kept", directory.path() / "deep/link");
  Fd at = Fd::open(directory.path() / "deep", O_RDONLY);
  for (int i = 0; i < 3000; ++i) {
    ASSERT_EQ(::mkdirat(at.get(), "sub", 0700), 0);
    at = at.open_at("sub", O_RDONLY);
  }
  remove_tree(directory.path() / "deep");
  EXPECT_FALSE(fs::exists(directory.path() / "deep"));
  EXPECT_TRUE(fs::exists(directory.path() / "kept/inside"));
}

TEST(RemoveTree, MayRaceWithOthersThatListOrRemove) {
  const TempDir directory;
  const fs::path tree = directory.path() / "tree";
  for (int i = 0; i < 300; ++i) fs::create_directories(tree / std::to_string(i) / "a/b");
  const Fd opened = Fd::open(tree / "0/a", O_RDONLY | O_DIRECTORY);
  parallel_for(
      4, [&](size_t /*i*/) { remove_tree(tree); }, 4);
  EXPECT_FALSE(fs::exists(tree));
  EXPECT_TRUE(list_directory(opened).empty());
}

TEST(ParallelFor, VisitsEachOnceAndPassesFailuresOn) {
  std::atomic<size_t> sum{0};
  parallel_for(
      1000, [&](size_t i) { sum += i; }, 8);
  EXPECT_EQ(sum, 499500U);
  EXPECT_THROW(parallel_for(
                   10, [](size_t /*i*/) { throw Error(Fault::Host, "x"); }, 4),
               Error);
}

}  // namespace
}  // namespace slipway
