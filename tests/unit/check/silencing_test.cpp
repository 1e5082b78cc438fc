// The comments and build arguments that silence findings or turn them into errors, and what a build shows.

#include <gtest/gtest.h>

#include "support.hpp"

namespace slipway::check {
namespace {

TEST(Silencing, AppliesToTheNamedRulesAndInstructionsOnly) {
  struct Case {
    std::string text;
    std::string expected;
  };
  const std::vector<Case> cases{
      {"FROM scratch\nENV A=$B A=$(c)\nENV D=1 D=2",
       "CommandSubstitution@2 DuplicateKey@2 UndefinedVar@2 DuplicateKey@3"},
      // A comment above an instruction, for a rule of the planner and a rule of the linter.
      {"FROM scratch\n# slipway: ignore UndefinedVar,DuplicateKey it is meant\nENV A=$B A=$(c)\nENV D=1 D=2",
       "CommandSubstitution@3 DuplicateKey@4"},
      {"FROM scratch\n# check=skip=DuplicateKey\nENV A=1 A=2\nENV D=1 D=2", "DuplicateKey@4"},
      {"# slipway: ignore MovingTag\nFROM debian\nFROM debian", "MovingTag@3"},
      // A comment covers all lines of its instruction, including heredocs, but no earlier instruction.
      {"FROM scratch\nENV A=1 \\\n# slipway: ignore DuplicateKey\n  A=2", ""},
      {"FROM scratch\n# slipway: ignore VersionRedirect\nRUN <<EOF\npip install a>2\nEOF", ""},
      {"FROM scratch\nENV A=1 A=2\n# slipway: ignore DuplicateKey\nENV D=1 D=2", "DuplicateKey@2"},
      // Comments that silence nothing.
      {"FROM scratch\n# slipway: ignore Duplicate\nENV A=1 A=2", "DuplicateKey@3"},
      {"FROM scratch\n# ignore DuplicateKey\nENV A=1 A=2", "DuplicateKey@3"},
      // The check directive applies to the whole file.
      {"# check=skip=DuplicateKey,MovingTag\nFROM debian\nENV A=1 A=$(c)", "CommandSubstitution@3"},
      {"# check=skip=all\nFROM scratch\nENV A=$B A=$(c)", ""},
  };
  for (const Case& test : cases) {
    EXPECT_EQ(rules_and_lines(findings_in(test.text)), test.expected) << test.text;
  }
}

TEST(Silencing, ABuildArgumentReplacesTheCheckDirective) {
  const std::string text = "# check=skip=DuplicateKey\nFROM debian\nENV A=1 A=2";
  const plan::Options options{.build_args = {{"BUILDKIT_DOCKERFILE_CHECK", "skip=MovingTag"}}};
  EXPECT_EQ(rules_and_lines(findings_in(text, options)), "DuplicateKey@3");
}

TEST(Silencing, ErrorTrueRaisesWarningsButNotNotes) {
  const std::vector<Finding> findings = findings_in("# check=error=true\nFROM debian\nRUN pip install cmake");
  ASSERT_EQ(rules_and_lines(findings), "MovingTag@2 UnpinnedTool@3");
  EXPECT_STREQ(name_of(findings[0].severity), "error");
  EXPECT_STREQ(name_of(findings[1].severity), "note");
}

TEST(Secrets, AreInNoFindingEvenIfTheirRuleIsSilenced) {
  const std::string text = "FROM a:1\nARG PASSWORD=hunter2\n";
  EXPECT_EQ(rules_and_lines(findings_in(text)), "SecretsUsedInArgOrEnv@2 UnusedArg@2");

  for (const std::string directive : {"", "# check=skip=SecretsUsedInArgOrEnv\n"}) {
    const std::vector<Finding> findings = findings_in(directive + text);
    EXPECT_FALSE(findings.empty());
    for (const Finding& finding : findings) {
      const std::string shown = finding.message + finding.remedy + finding.place->text;
      EXPECT_TRUE(shown.find("hunter2") == std::string::npos) << shown;
    }
  }
}

TEST(Secrets, AreHiddenBeyondTheLimitOnFindings) {
  std::string text = "FROM a:1\nENV TOKEN=hunter2 \\\n  A=$TARGETOS\n";
  // The rule TrailingComment runs first, and uses up the limit.
  for (int count = 0; count < 1'000; ++count) text += "USER a #\n";
  const std::vector<Finding> findings = findings_in(text);
  for (const Finding& finding : findings) {
    EXPECT_EQ(finding.place->text.empty(), finding.place->line <= 3) << finding.rule;
  }
  EXPECT_EQ(findings.front().place->line, 3);
}

// Knows every image, and no named context.
class AnyImageResolver : public plan::Resolver {
 public:
  std::optional<plan::ResolvedSource> named_context(const std::string& /*name*/,
                                                    const image::Platform& /*platform*/) override {
    return std::nullopt;
  }
  plan::ResolvedSource image(const std::string& name, const image::Platform& /*platform*/) override {
    return {.id = name, .config = image::Config()};
  }
};

std::string build_warnings(const std::string& text) {
  const dockerfile::Dockerfile file = dockerfile::parse(text, "Dockerfile");
  AnyImageResolver resolver;
  plan::Graph graph = plan::make_graph(file, {}, resolver);
  return rules_and_lines(warnings_for(graph, file, {}, {}));
}

TEST(BuildWarnings, ListErrorsFirstAndOmitNotesAndUnneededStages) {
  EXPECT_EQ(build_warnings("FROM a:1\nRUN cp a b || true\n"
                           "FROM a:1\nENV A=1 A=2\nENV B=$(c)\nRUN pip install cmake\n"),
            "CommandSubstitution@5 DuplicateKey@4");
}

TEST(BuildWarnings, IgnoreAnErrorInAnUnneededStage) {
  EXPECT_EQ(build_warnings("FROM a:1\nEXPOSE http\nFROM a:1\n"), "");
  EXPECT_EQ(build_warnings("ARG A=1\nFROM a:$A\nEXPOSE http\nFROM a:1\nENV B=1 B=2\n"), "DuplicateKey@5");
}

TEST(BuildWarnings, MergeRepeatsOnlyAmongTheNeededStages) {
  const std::string stage = "FROM a:1\nENV A=1 A=2\n";
  EXPECT_EQ(build_warnings(stage + stage + "ENV A=1 A=2\n"), "DuplicateKey@4");
}

TEST(BuildWarnings, FailTheBuildOnlyForBuildKitsRules) {
  EXPECT_EQ(build_warnings("# check=error=true\nFROM a:1\nENV A=1 A=2"), "DuplicateKey@3");
  EXPECT_THROW(build_warnings("# check=error=true\nFROM a:1\nWORKDIR relative"), Error);
  // Without the directive, this finding is only a note.
  EXPECT_THROW(build_warnings("# check=error=true\nFROM a:1\nCMD serve"), Error);
}

}  // namespace
}  // namespace slipway::check
