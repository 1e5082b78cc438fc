#include "engine/schedule/step_finder.hpp"

#include <gtest/gtest.h>

#include <set>
#include <string>
#include <vector>

namespace slipway::engine {
namespace {

struct StageText {
  std::string name;
  std::vector<std::string> commands;
  std::string image = "base";
};

plan::Graph graph_of_runs(const std::vector<StageText>& stages) {
  plan::Graph graph;
  for (const StageText& text : stages) {
    plan::Stage stage{.name = text.name, .base = {.kind = plan::Source::Kind::Image, .name = text.image}};
    for (const std::string& command : text.commands) {
      stage.steps.push_back(
          {.action = plan::Run{.args = {command}}, .title = "RUN " + command, .id = "RUN " + command});
    }
    graph.stages.push_back(stage);
  }
  return graph;
}

// The steps, as "STAGE/NUMBER", that take the RUN at `old` for their own.
std::vector<std::string> steps_that_claim(const StepPlace& old, const plan::Graph& graph,
                                          const Options& options) {
  const StepFinder finder(graph, options);
  std::vector<std::string> steps;
  for (const plan::Stage& stage : graph.stages) {
    for (size_t number = 0; number < stage.steps.size(); ++number) {
      if (finder.is_same_step(old, stage, number)) steps.push_back(stage.name + "/" + std::to_string(number));
    }
  }
  return steps;
}

TEST(StepFinder, FindsAFailedRunInAnEditedFile) {
  // The failed RUN is the last step of the first stage of `before`.
  struct Case {
    const char* edit;
    std::vector<StageText> before;
    std::vector<StageText> after;
    std::vector<std::string> expected;
    std::set<std::string> unneeded_stages;
  };
  const std::vector<Case> cases{
      {"a stage added above",
       {{"stage-0", {"make all"}}},
       {{"stage-0", {"other"}}, {"stage-1", {"make all"}}},
       {"stage-1/0"}},
      {"a stage added above, and the step edited",
       {{"stage-0", {"make all"}}},
       {{"stage-0", {"other"}}, {"stage-1", {"make -j2 all"}}},
       {"stage-1/0"}},
      {"the same command on another base above",
       {{"stage-0", {"make"}}},
       {{"stage-0", {"make"}, "other"}, {"stage-1", {"make"}}},
       {"stage-1/0"}},
      {"the stage named", {{"stage-0", {"make"}}}, {{"a", {"make"}}, {"stage-1", {"other"}}}, {"a/0"}},
      {"the stage renamed, and a step added", {{"a", {"make"}}}, {{"b", {"configure", "make"}}}, {"b/1"}},
      {"twins", {{"a", {"make"}}}, {{"a", {"make", "x"}}, {"b", {"make", "y"}}}, {"a/0", "b/0"}},
      {"twins, both edited", {{"a", {"make"}}}, {{"a", {"ninja"}}, {"b", {"ninja"}}}, {"a/0", "b/0"}},
      {"only the twin is needed", {{"a", {"make"}}}, {{"b", {"make"}}}, {"b/0"}, {"a"}},
      {"another target on another base", {{"a", {"make"}}}, {{"b", {"make"}, "other"}}, {}, {"a"}},
      {"another stage with the same command",
       {{"a", {"make"}}},
       {{"a", {"make"}}, {"b", {"configure", "make"}}},
       {"a/0"}},
      {"the stage removed", {{"a", {"make"}}, {"b", {"x", "make"}}}, {{"b", {"x", "make"}}}, {}},
      {"the stage replaced", {{"a", {"compile a"}}}, {{"b", {"compile b"}}}, {}},
  };
  for (const Case& test : cases) {
    const plan::Graph before = graph_of_runs(test.before);
    const plan::Stage& failed = before.stages.front();
    const StepPlace old = StepFinder(before, {}).place_of(failed, failed.steps.size() - 1);
    EXPECT_EQ(steps_that_claim(old, graph_of_runs(test.after), {.stage_names = test.unneeded_stages}),
              test.expected)
        << test.edit;
  }
}

TEST(StepFinder, FindsARunWithoutSurroundingsButNotOneOfAnotherProject) {
  const StepPlace old = place_of("", graph_of_runs({{"stage-0", {"make"}}}).stages.front(), 0);
  const plan::Graph graph = graph_of_runs({{"tools", {"other"}}, {"stage-1", {"make"}}});
  EXPECT_EQ(steps_that_claim(old, graph, {}), std::vector<std::string>{"stage-1/0"});
  EXPECT_TRUE(steps_that_claim(old, graph, {.project = "another"}).empty());
}

}  // namespace
}  // namespace slipway::engine
