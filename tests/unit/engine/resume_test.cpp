#include "engine/run/resume.hpp"

#include <gtest/gtest.h>

#include "engine/schedule/step_place.hpp"
#include "trees.hpp"

namespace slipway::engine {
namespace {

constexpr int64_t kOldStartTime = 10;
constexpr int64_t kAttemptTime = 20;
constexpr int64_t kNewStartTime = 5;
constexpr int64_t kResumeTime = 30;

image::NodePtr merged(const Entries& old_start, const Entries& attempt_end, const Entries& new_start) {
  return carry_over(make_tree(attempt_end, kAttemptTime), make_tree(old_start, kOldStartTime),
                    make_tree(new_start, kNewStartTime), kResumeTime);
}

TEST(CarryOver, MergesTheAttemptWithTheChangesOfEarlierSteps) {
  struct Case {
    const char* rule;
    Entries old_start;
    Entries attempt_end;
    Entries new_start;
    Entries expected;
  };
  const std::vector<Case> cases{
      {"built files stay", {"d/a.c=1"}, {"d/a.c=1", "d/a.o"}, {"d/a.c=2"}, {"d/a.c=2", "d/a.o"}},
      {"the command's edit stays", {"a=1"}, {"a=patched"}, {"a=1"}, {"a=patched"}},
      {"the command's deletion stays", {"a", "d/b"}, {}, {"a", "d/b"}, {}},
      {"earlier steps win a conflict", {"a=1"}, {"a=patched"}, {"a=2"}, {"a=2"}},
      {"a changed file comes back", {"a=1"}, {}, {"a=2"}, {"a=2"}},
      {"a new file arrives", {}, {"d/a.o"}, {"d/b.c"}, {"d/a.o", "d/b.c"}},
      {"a removed directory goes", {"d/a.c"}, {"d/a.c", "d/a.o"}, {}, {}},
      {"a file replaces a directory", {"d/a.c"}, {"d/a.c", "d/a.o"}, {"d=1"}, {"d=1"}},
  };
  for (const Case& test : cases) {
    EXPECT_EQ(list_tree(merged(test.old_start, test.attempt_end, test.new_start)), test.expected)
        << test.rule;
  }
}

TEST(CarryOver, OnlyChangedFilesLookNewerThanTheBuiltFiles) {
  const image::NodePtr tree = merged({"a.c=1", "b.c=1"}, {"a.c=1", "a.o", "b.c=1"}, {"a.c=2", "b.c=1"});
  EXPECT_EQ(info_at(tree, "a.c").mtime, kResumeTime);
  EXPECT_EQ(info_at(tree, "a.o").mtime, kAttemptTime);
  EXPECT_EQ(info_at(tree, "b.c").mtime, kAttemptTime);
}

TEST(CarryOver, NewFilesLookNewerThanTheBuiltFiles) {
  const image::NodePtr tree = merged({}, {"app", "config.h=generated"}, {"config.h=given", "d/new.c"});
  EXPECT_EQ(info_at(tree, "config.h").mtime, kResumeTime);
  EXPECT_EQ(info_at(tree, "d/new.c").mtime, kResumeTime);
  EXPECT_EQ(info_at(tree, "app").mtime, kAttemptTime);
}

plan::Stage stage_with(const std::vector<std::string>& instructions) {
  plan::Stage stage;
  for (const std::string& instruction : instructions) {
    plan::Step step{.title = instruction, .id = instruction};
    if (instruction.starts_with("COPY")) step.action = plan::Copy();
    stage.steps.push_back(step);
  }
  return stage;
}

TEST(MatchStep, FindsAFailedRunInAnEditedStage) {
  const StepPlace place = place_of("project", stage_with({"COPY . .", "RUN make -j8 all", "RUN check"}), 1);
  struct Case {
    const char* edit;
    std::vector<std::string> instructions;
    size_t expected;
  };
  const std::vector<Case> cases{
      {"none", {"COPY . .", "RUN make -j8 all", "RUN check"}, 1},
      {"moved", {"COPY . .", "RUN check", "RUN a", "RUN make -j8 all"}, 3},
      {"repeated", {"RUN a", "RUN b", "RUN make -j8 all", "RUN make -j8 all"}, 2},
      {"rewritten in place", {"COPY . .", "RUN ninja", "RUN check"}, 1},
      {"edited, with a step added above", {"COPY . .", "RUN a", "RUN make -j2 all", "RUN check"}, 2},
      {"edited, with a step added below", {"COPY . .", "RUN make -j2 all", "RUN a", "RUN check"}, 1},
      {"edited, with steps added around", {"COPY . .", "RUN a", "RUN make all", "RUN b", "RUN check"}, 2},
      {"edited, with a step removed above", {"RUN make -j2 all", "RUN check"}, 0},
      {"rewritten, so the added step counts as above", {"COPY . .", "RUN a", "RUN ninja", "RUN check"}, 2},
      {"a COPY never matches", {"COPY . .", "RUN ninja", "COPY make -j8 all", "RUN check"}, 1},
      {"gone, with most of the stage", {"COPY . ."}, 1},
  };
  for (const Case& test : cases) {
    EXPECT_EQ(match_step(place, stage_with(test.instructions)), test.expected) << test.edit;
  }
}

}  // namespace
}  // namespace slipway::engine
