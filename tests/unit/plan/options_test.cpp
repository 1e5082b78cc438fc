// How the build's options shape the graph: several targets, and the options that are written into each step.

#include <gtest/gtest.h>

#include <set>

#include "support.hpp"

namespace slipway::plan {
namespace {

// "app" and "tests" share "base". Each reaches one further stage, and no stage needs "unused".
const std::string kBranchingFile = R"(FROM os AS base
FROM missing AS unused
FROM compiler AS wheels
FROM scratch AS fixtures
FROM base AS app
ARG TARGETSTAGE
COPY --from=wheels a b
RUN install
FROM base AS tests
ARG TARGETSTAGE
RUN --mount=from=fixtures,target=/f test
)";

Graph graph_for_targets(const Strings& targets) {
  FakeBuild build;
  build.options.targets = targets;
  return build.graph(kBranchingFile);
}

std::string names_of_stages(const Graph& graph, const std::set<size_t>& indexes) {
  Strings names;
  for (const size_t index : indexes) names.push_back(graph.stages.at(index).name);
  return join(names, " ");
}

const plan::Run& run_at(const Stage& stage, size_t step) {
  return std::get<plan::Run>(stage.steps.at(step).action);
}

TEST(Targets, KeepTheStagesThatAnyTargetNeeds) {
  struct Case {
    Strings targets;
    std::string stages;
    std::vector<size_t> target_indexes;
  };
  const std::vector<Case> cases{
      {{}, "base fixtures tests", {2}},
      {{"app"}, "base wheels app", {2}},
      {{"app", "tests"}, "base wheels fixtures app tests", {3, 4}},
      {{"tests", "APP"}, "base wheels fixtures app tests", {4, 3}},
      {{"app", "wheels"}, "base wheels app", {2, 1}},
      {{"base", "base"}, "base", {0, 0}},
  };
  for (const Case& test : cases) {
    const Graph graph = graph_for_targets(test.targets);
    EXPECT_EQ(stage_names_of(graph), test.stages);
    EXPECT_EQ(graph.targets, test.target_indexes) << join(test.targets, " ");
  }
}

TEST(Targets, MustAllExist) {
  FakeBuild build;
  build.options.targets = {"app", "tets"};
  EXPECT_EQ(build.error_of(kBranchingFile),
            "0: the target \"tets\" is not the name of a stage; did you mean \"tests\"?");
}

TEST(Targets, LookUpASharedImageOnce) {
  FakeBuild build;
  build.options.targets = {"a", "b"};
  build.graph("FROM os AS a\nFROM os AS b\nCOPY --from=os x y");
  EXPECT_EQ(build.requested_images, Strings{"os"});
}

TEST(Targets, AllGetTheLabelsAndTheFirstIsTargetStage) {
  FakeBuild build;
  build.options.targets = {"app", "tests"};
  build.options.labels = {{"version", "1"}};
  const Graph graph = build.graph(kBranchingFile);
  const Stage& app = graph.stages.at(graph.targets.at(0));
  const Stage& tests = graph.stages.at(graph.targets.at(1));

  EXPECT_EQ(app.config.labels.at("version"), "1");
  EXPECT_EQ(tests.config.labels.at("version"), "1");
  EXPECT_EQ(run_at(app, 1).env.back(), "TARGETSTAGE=app");
  EXPECT_EQ(run_at(tests, 0).env.back(), "TARGETSTAGE=app");
}

TEST(StagesForTarget, OmitsTheStagesOfOtherTargets) {
  const Graph graph = graph_for_targets({"app", "tests", "base"});
  EXPECT_EQ(names_of_stages(graph, stages_for_target(graph, graph.targets.at(0))), "base wheels app");
  EXPECT_EQ(names_of_stages(graph, stages_for_target(graph, graph.targets.at(1))), "base fixtures tests");
  EXPECT_EQ(names_of_stages(graph, stages_for_target(graph, graph.targets.at(2))), "base");
}

TEST(StagesForTarget, FollowsEveryKindOfDependencyIndirectly) {
  const Graph graph = FakeBuild().graph(R"(FROM scratch AS seed
FROM scratch AS bound
RUN --mount=type=cache,from=seed,target=/c x
FROM scratch AS copied
RUN --mount=from=bound,target=/b x
FROM scratch AS parent
COPY --from=copied a b
FROM parent AS child
COPY --from=image a b
)");
  EXPECT_EQ(names_of_stages(graph, direct_dependencies(graph.stages.back())), "parent");
  EXPECT_EQ(names_of_stages(graph, stages_for_target(graph, graph.targets.at(0))),
            "seed bound copied parent child");
}

std::string uncached_stages(const Options& options) {
  FakeBuild build;
  build.options = options;
  Strings names;
  for (const Stage& stage : build.graph("FROM a AS One\nFROM one AS two\nFROM two").stages) {
    if (stage.no_cache) names.push_back(stage.name);
  }
  return join(names, " ");
}

TEST(StepOptions, NoCacheMarksAllStagesOrTheNamedStages) {
  EXPECT_EQ(uncached_stages({}), "");
  EXPECT_EQ(uncached_stages({.no_cache = true}), "one two stage-2");
  EXPECT_EQ(uncached_stages({.no_cache_stages = {"one"}}), "one");
  EXPECT_EQ(uncached_stages({.no_cache_stages = {"two", "stage-2", "absent"}}), "two stage-2");
}

TEST(StepOptions, TheNetworkOfARunOverridesTheNetworkOfTheBuild) {
  struct Case {
    Network build_network;
    std::string flag;
    Network expected;
  };
  const std::vector<Case> cases{
      {Network::Default, "", Network::Default},
      {Network::Default, "--network=none", Network::None},
      {Network::None, "", Network::None},
      {Network::None, "--network=default", Network::None},
      {Network::None, "--network=host", Network::Host},
      {Network::Host, "", Network::Host},
      {Network::Host, "--network=none", Network::None},
  };
  for (const Case& test : cases) {
    FakeBuild build;
    build.options.network = test.build_network;
    EXPECT_EQ(build.last_action<plan::Run>("FROM a\nRUN " + test.flag + " x").network, test.expected)
        << test.flag;
  }
}

TEST(StepOptions, ReachEveryRunIncludingTriggers) {
  FakeBuild build;
  build.base_config.on_build = {"RUN trigger"};
  build.options.network = Network::None;
  build.options.extra_hosts = {{.name = "mirror", .address = "192.0.2.1"}};
  const Graph graph = build.graph("FROM a AS parent\nRUN   x\nFROM parent\nCOPY a b\nRUN y");

  Strings run_ids;
  for (const Stage& stage : graph.stages) {
    for (const Step& step : stage.steps) {
      const auto* run = std::get_if<plan::Run>(&step.action);
      if (run == nullptr) continue;
      run_ids.push_back(step.id);
      EXPECT_EQ(run->network, Network::None);
      EXPECT_EQ(run->hostname, "buildkitsandbox");
      ASSERT_EQ(run->extra_hosts.size(), 1U);
      EXPECT_EQ(run->extra_hosts.front().name, "mirror");
      EXPECT_EQ(run->extra_hosts.front().address, "192.0.2.1");
    }
  }
  EXPECT_EQ(run_ids, (Strings{"ONBUILD RUN trigger", "RUN x", "RUN y"}));
}

TEST(StepOptions, LeaveTheImageConfigUnchanged) {
  const std::string text = "FROM a\nRUN x";
  FakeBuild build;
  build.options = {.no_cache = true,
                   .network = Network::None,
                   .extra_hosts = {{.name = "mirror", .address = "192.0.2.1"}}};
  EXPECT_EQ(build.config(text).to_json(), FakeBuild().config(text).to_json());
}

}  // namespace
}  // namespace slipway::plan
