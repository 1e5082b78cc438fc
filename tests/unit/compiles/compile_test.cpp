#include "compiles/compile.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/files.hpp"
#include "compiles/library_cache.hpp"

namespace slipway::compiles {
namespace {

using Outcome = Report::Outcome;

struct MemoryService final : Service {
  std::vector<std::string> find_records(const Digest& key, Source source) override {
    if (source != Source::Store || !results.contains(key)) return {};
    return {results.at(key).record};
  }
  std::optional<std::vector<std::string>> load_files(const Digest& key, const Digest& /*record*/) override {
    return results.at(key).files;
  }
  void add(const Digest& key, Result result) override { results[key] = std::move(result); }
  void report(const Report& report) override { last_report = report; }

  std::map<Digest, Result> results;
  Report last_report{};
  Turn await_turn(const TurnRequest& /*request*/) override { return Turn::Compile; }
  void end_turn(uint64_t /*ticket*/, TurnEnding /*ending*/) override {}
};

// A "compiler" that looks for a.h in /first and in /second, and writes /a.o.
class CompileTest : public testing::Test {
 protected:
  CompileTest() {
    for (const char* name : {"gcc", "a.c", "second/a.h"}) put(name, name);
  }

  void put(const std::string& name, const std::string& content) {
    fs::create_directories((root.path() / name).parent_path());
    write_file(root.path() / name, content);
  }

  Report compile(const std::function<void(Recording&)>& also = {}, bool verifies = false) {
    const std::vector<std::string> args{"gcc", "-c", "a.c"};
    Compile call({.tool = Tool::Gcc, .program = "/gcc", .args = args, .words = args, .directory = "/"},
                 FileView(Fd::open(root.path(), O_PATH)), summaries, service);
    if (std::optional<Recorded> hit = call.find()) {
      if (!verifies) return {.outcome = Outcome::Hit};
      call.expect(std::move(*hit));
    }
    for (const char* path : {"/a.c", "/first/a.h", "/second/a.h"})
      call.recording().note_access(Access::Read, path);
    call.recording().note_access(Access::Probe, "/a.o");
    call.recording().note_access(Access::Create, "/a.o");
    put("a.o", "object");
    if (also) also(call.recording());
    call.finish(1);
    return service.last_report;
  }

  TempDir root;
  FileSummaries summaries{{"hunter2-hunter2"}};
  MemoryService service;
};

TEST_F(CompileTest, AFileThatWasLookedForAndHasAppearedIsAMiss) {
  EXPECT_EQ(compile().outcome, Outcome::Miss);
  EXPECT_EQ(compile().outcome, Outcome::Hit);
  put("first/a.h", "");
  EXPECT_EQ(compile().reason, "/first/a.h appeared");
  put("second/a.h", "SECOND/a.h");
  EXPECT_EQ(compile().reason, "/second/a.h changed");
}

TEST_F(CompileTest, AnInputThatChangesDuringTheCompileKeepsTheResultOut) {
  EXPECT_EQ(compile([&](Recording&) { put("second/a.h", "new"); }).reason,
            "/second/a.h changed during the compile");
  EXPECT_TRUE(service.results.empty());
}

TEST_F(CompileTest, AnEffectThatCannotBeReplayedKeepsTheResultOut) {
  put("log", "earlier lines");
  for (const Access access : {Access::Modify, Access::Remove}) {
    EXPECT_EQ(compile([&](Recording& recording) { recording.note_access(access, "/log"); }).outcome,
              Outcome::Uncached);
  }
  EXPECT_TRUE(service.results.empty());
}

TEST_F(CompileTest, ASecretOrTheTimeKeepsTheResultOut) {
  put("second/a.h", "#define KEY \"hunter2-hunter2\"");
  EXPECT_EQ(compile().reason, "touches a secret");
  put("second/a.h", "");
  EXPECT_THAT(compile([](Recording& recording) { recording.note_clock_use(); }).reason,
              testing::HasSubstr("__TIME__"));
  EXPECT_TRUE(service.results.empty());
}

TEST_F(CompileTest, VerifyingFindsAnotherOutput) {
  compile();
  EXPECT_EQ(compile({}, /*verifies=*/true).outcome, Outcome::Verified);
  const Report report = compile([&](Recording&) { put("a.o", "other"); }, /*verifies=*/true);
  EXPECT_EQ(report.outcome, Outcome::Mismatch);
  EXPECT_EQ(report.reason, "/a.o");
}

TEST_F(CompileTest, ATruncatedRecordIsNoRecord) {
  compile();
  const std::string record = service.results.begin()->second.record;
  EXPECT_EQ(Record::decode(record)->encode(), record);
  for (size_t size = 0; size < record.size(); ++size)
    EXPECT_FALSE(Record::decode(record.substr(0, size))) << size;
}

TEST(LibraryCache, FindsTheCLibraryOfThisHost) {
  if (!is_file(kLibraryCachePath)) GTEST_SKIP() << "this host has no " << kLibraryCachePath;
  const std::string cache = read_file(kLibraryCachePath);
  EXPECT_THAT(paths_in_library_cache(cache, "libc.so.6"), testing::HasSubstr("/libc.so.6\n"));
  EXPECT_EQ(paths_in_library_cache(cache, "libc.so"), "");
}

}  // namespace
}  // namespace slipway::compiles
