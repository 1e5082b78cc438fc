// The selection of stages, the planner's warnings, and its limits.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "base/environment.hpp"
#include "support.hpp"

namespace slipway::plan {
namespace {

// Repeats `pattern` `count` times.
// In the pattern, {0} is the index of the repetition, and {1} is the next index.
std::string numbered(const std::string& pattern, size_t count) {
  std::string text;
  for (size_t i = 0; i < count; ++i) text += fmt::format(fmt::runtime(pattern), i, i + 1);
  return text;
}

std::string validation_warnings(const std::string& text) {
  return rules_and_lines(validate(dockerfile::parse(text, "f"), {}).warnings);
}

TEST(Stages, OnlyThoseThatTheTargetNeedsAreKept) {
  const std::string text =
      "ARG V=x\nFROM ix AS B-x\nFROM iy AS b-y\nFROM it\nFROM b-$V AS mid\n"
      "FROM MID\nCOPY --from=2 a b\nRUN --mount=from=tool,target=/t --mount=from=mid,target=/m x";
  FakeBuild build;
  const Graph graph = build.graph(text);
  EXPECT_EQ(stage_names_of(graph), "b-x stage-2 mid stage-4");
  EXPECT_EQ(build.requested_images, (Strings{"tool", "it", "ix"}));
  const Stage& target = graph.stages.back();
  EXPECT_EQ(target.base, (Source{Source::Kind::Stage, 2}));
  EXPECT_EQ(sources_of(target.steps.at(0)), (std::vector<Source>{{Source::Kind::Stage, 1}}));
  EXPECT_EQ(sources_of(target.steps.at(1)),
            (std::vector<Source>{{Source::Kind::Image, 0, "tool"}, target.base}));
  build.options = {.targets = {"Mid"}, .build_args = {{"V", "y"}}};
  EXPECT_EQ(stage_names_of(build.graph(text)), "b-y mid");
  build.options.targets = {"mdi"};
  EXPECT_NE(build.error_of(text).find("did you mean \"mid\""), std::string::npos);
}

TEST(Stages, NamedContextsReplaceStagesAndImages) {
  FakeBuild build;
  build.contexts = {{"src", {"directory"}}, {"base", {"other", image::Config{.user = "u"}}}};
  const std::string text = "FROM missing AS src\nRUN x\nFROM base\nCOPY --from=src a b";
  const Graph graph = build.graph(text);
  ASSERT_EQ(stage_names_of(graph), "stage-1");
  EXPECT_EQ(graph.stages[0].base, (Source{Source::Kind::Image, 0, "other"}));
  EXPECT_EQ(graph.stages[0].config.user, "u");
  EXPECT_EQ(sources_of(graph.stages[0].steps.at(0)).at(0), (Source{Source::Kind::Context, 0, "directory"}));
  build.options.targets = {"src"};
  EXPECT_TRUE(build.graph(text).stages.at(0).steps.empty());
  EXPECT_EQ(build.requested_images, Strings{});
}

TEST(Stages, TriggersRunOnceInTheChild) {
  FakeBuild build;
  build.base_config.on_build = {"COPY --from=tool a b"};
  const Graph graph = build.graph(
      "FROM scratch AS tool\nFROM a AS p\nONBUILD COPY <<E /f\n$V\nE\nONBUILD ENV V=1\nFROM p AS c\nRUN "
      "x\nFROM c");
  ASSERT_EQ(stage_names_of(graph), "tool p c stage-3");
  EXPECT_EQ(graph.stages[1].steps.at(0).title, "ONBUILD COPY --from=tool a b");
  const Stage& child = graph.stages[2];
  ASSERT_EQ(child.steps.size(), 2U);
  EXPECT_EQ(child.steps[0].place.line, 7);
  EXPECT_EQ(child.config.history.at(child.steps[1].history).created_by, "RUN /bin/sh -c x # buildkit");
  EXPECT_EQ(child.config.env.back(), "V=1");
  EXPECT_TRUE(child.config.on_build.empty() && graph.stages[3].steps.empty());
  build.base_config.on_build = {"RUN --device=x y"};
  EXPECT_TRUE(build.error_of("\nFROM a").starts_with("2: in the ONBUILD trigger"));
}

TEST(Stages, ErrorsNameTheirLine) {
  struct Case {
    std::string text;
    std::string error_start;
  };
  const std::vector<Case> cases{
      {"FROM a AS a\nCOPY --from=a x y", "2: circular"},
      {"FROM i AS a\nCOPY --from=b x y\nFROM a AS b", "2: circular"},
      {"FROM i AS a\nRUN --mount=from=b,target=/b x\nFROM i AS b\nFROM a",
       "2: the stage \"b\" is used before"},
      {"FROM a\nCOPY --from=7 x y", "2: no stage has the number 7"},
      {"FROM a AS missing1\nFROM a\nCOPY --from=missing2 x y",
       "3: no such image; no stage has that name either: did you mean"},
      {"ARG A\nFROM $A", "2: the base image \"$A\" expands"},
      {"FROM --platform=linux/s390x a AS b\nFROM b\nRUN x",
       "3: the stage \"stage-1\" has --platform linux/s390x"},
      {"FROM --platform=linux/s390x a AS b\nRUN x\nFROM --platform=linux/s390x a\nCOPY x y", "accepted"},
      {"# check=error=true\nFROM a\nENV A=$B", "3: the variable \"B\""},
      {"# check=error=true;skip=UndefinedVar\nFROM a\nENV A=$B", "accepted"},
  };
  for (const Case& test : cases) {
    EXPECT_EQ(FakeBuild().error_of(test.text).substr(0, test.error_start.size()), test.error_start);
  }
}

TEST(Warnings, ReportArgumentsThatHaveNoEffect) {
  FakeBuild build;
  build.options.build_args = {
      {"VERISON", "1"}, {"ELSEWHERE", "1"}, {"https_proxy", "p"}, {"SOURCE_DATE_EPOCH", "0"}};
  const Graph graph = build.graph(R"(ARG VERSION=1 KEPT=1
FROM a AS unused
ARG ELSEWHERE
FROM a AS parent
ARG KEPT
FROM parent
ENV A=$VERSION B=$KEPT C=${FREE:-x}
RUN echo ${VERSION} $KEPT $HOME
RUN VERSION=2; for TARGETOS in a; do echo $VERSION $TARGETOS; done
RUN VERSION=$VERSION make
COPY $TARGETARCH .
WORKDIR /$KETP
)");
  EXPECT_EQ(rules_and_lines(graph.warnings),
            "UnusedBuildArg@0 UndefinedVar@7 UndeclaredGlobalArg@8 UndeclaredGlobalArg@10 UndefinedVar@11 "
            "UndefinedVar@12");
  EXPECT_EQ(graph.warnings.at(0).remedy, "did you mean \"VERSION\"?");
  EXPECT_EQ(get_variable(graph.stages.back().config.env, "A"), "");
}

TEST(Validate, OnlyWarnsOfErrorsThatAValueCouldFix) {
  EXPECT_EQ(validation_warnings("ARG B\nFROM $B\nRUN x"), "NeedsValue@2");
  EXPECT_EQ(validation_warnings("ARG P T\nFROM --platform=$P a:$T"), "NeedsValue@2 NeedsValue@2");
  EXPECT_EQ(validation_warnings("FROM a\nEXPOSE $PORT/tcp\nENV P=$PATH"), "NeedsValue@2");
  EXPECT_EQ(validation_warnings("FROM scratch AS a\nARG S\nENV T=SIG$S\nFROM a\nSTOPSIGNAL $T\nUSER ${S:?}"),
            "NeedsValue@5 NeedsValue@6");
  EXPECT_EQ(validation_warnings("FROM a\nRUN --mount=target=. x"), "NeedsValue@2");
  EXPECT_EQ(validation_warnings("FROM --platform=linux/s390x a\nRUN x\nRUN y"), "ForeignPlatform@2");
  EXPECT_EQ(validation_warnings("FROM a AS b\nRUN x \\\n\n y\nONBUILD NO\nFROM a AS b"),
            "NoEmptyContinuation@2 InvalidOnbuildTrigger@5 DuplicateStageName@6");
}

TEST(Validate, ThrowsForWhatCouldNeverBuildInAnyStage) {
  for (const std::string line : {"EXPOSE http", "ENV A=$B${C", "RUN --mount=target=$A,mdoe=1 x",
                                 "COPY --from=1 a b", "RUN --device=x y"}) {
    EXPECT_THROW(validation_warnings("FROM a\n" + line + "\nFROM a"), Error) << line;
  }
}

TEST(Limits, LeaveRoomForLongFiles) {
  EXPECT_EQ(
      FakeBuild().graph("FROM a\n" + numbered("RUN echo {0}\nENV A={0}\n", 5'000)).stages.at(0).steps.size(),
      5'000U);
  EXPECT_EQ(FakeBuild().graph("FROM a AS s0\n" + numbered("FROM s{0} AS s{1}\n", 999)).stages.size(), 1'000U);
  const std::string diamonds = numbered("FROM a AS s{1}\nCOPY --from=s{0} a b\nCOPY --from=s{0} c d\n", 200);
  EXPECT_EQ(FakeBuild().graph("FROM a AS s0\n" + diamonds).stages.size(), 201U);
}

TEST(Limits, StopFilesThatGrow) {
  const std::string large = "FROM a AS s0\nENV A=12345678\n" + numbered("ENV A=$A$A\n", 16);
  for (const std::string& more :
       {numbered("ENV A=$A$A\n", 64), numbered("RUN x\n", 1'000), numbered("ARG B{0}=$A\n", 1'000),
        numbered("FROM s{0} AS s{1}\n", 500), numbered("EXPOSE 1-65535\n", 1'000),
        numbered("ONBUILD RUN x\n", 1'001) + "FROM s0"}) {
    EXPECT_NE(FakeBuild().error_of(large + more).find("limit"), std::string::npos) << more.substr(0, 20);
  }
}

// These Dockerfiles of other projects lie beside the checkout, and are not part of the repository.
TEST(Reference, EveryStagePlans) {
  const auto directory = std::filesystem::path(SLIPWAY_SOURCE_DIR) / "../shared/reference";
  if (!std::filesystem::exists(directory)) GTEST_SKIP() << directory << " is absent";
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    if (entry.path().extension() != ".Dockerfile") continue;
    std::ifstream in(entry.path(), std::ios::binary);
    const auto file = dockerfile::parse(std::string(std::istreambuf_iterator<char>(in), {}), entry.path());
    EXPECT_NO_THROW(validate(file, {})) << entry.path();
    for (const auto& stage : file.stages) {
      FakeBuild build;
      build.options.targets = {};
      if (!stage.from.name.empty()) build.options.targets = {stage.from.name};
      EXPECT_EQ(make_graph(file, build.options, build).stages.back().place.line, stage.written.place.line);
    }
    ++files;
  }
  EXPECT_EQ(files, 5);
}

}  // namespace
}  // namespace slipway::plan
