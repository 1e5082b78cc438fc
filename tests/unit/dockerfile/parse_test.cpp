// The parser, and the expansion of variables.

#include <gtest/gtest.h>

#include "base/text.hpp"
#include "dockerfile/dockerfile.hpp"
#include "support.hpp"

namespace slipway::dockerfile {
namespace {

using namespace std::string_literals;
using Strings = std::vector<std::string>;

// Parses `text` as the first instruction of a stage.
template <class Type>
Type first_action(const std::string& text) {
  return std::get<Type>(parse("FROM a\n" + text, "Dockerfile").stages.at(0).instructions.at(0).action);
}

// Converts ASCII to UTF-16 or UTF-32, by putting NUL bytes before and after each character.
std::string widen(std::string_view ascii, size_t before, size_t after) {
  std::string wide;
  for (const char c : ascii) wide.append(before, '\0').append(1, c).append(after, '\0');
  return wide;
}

TEST(Parse, AFileReadsTheSameHoweverItWasSaved) {
  const std::string clean = "# syntax=docker/dockerfile:1\nFROM a AS b\nRUN x \\\n y <<E\nz\nE\n";
  const std::string crlf = replace_all(clean, "\n", "\r\n");
  for (const std::string& bytes :
       {clean, crlf, replace_all(clean, "\n", "\r"), "\xef\xbb\xbf" + crlf, clean.substr(0, clean.size() - 1),
        replace_all(crlf, "\\", "\\ \t"),
        replace_all(replace_all(clean, "FROM a AS b", "from a as B"), "RUN", "rUn"),
        "\xff\xfe" + widen(crlf, 0, 1), "\xfe\xff" + widen(crlf, 1, 0), widen(clean, 0, 1),
        "\xff\xfe\0\0"s + widen(clean, 0, 3)}) {
    const Dockerfile file = parse(bytes, "Dockerfile");
    EXPECT_EQ(file.syntax, "docker/dockerfile:1");
    EXPECT_EQ(file.stages.at(0).from.name, "b");
    const auto& run = std::get<dockerfile::Run>(file.stages.at(0).instructions.at(0).action);
    EXPECT_EQ(run.command.args, Strings{"x  y <<E"});
    EXPECT_EQ(run.heredocs.at(0).content, "z\n");
  }
}

TEST(Parse, KeepsCommentsAndRanges) {
  const Dockerfile file = parse("FROM a\n# above\nRUN x \\\n  # y inside\n  y <<E\nz\nE\n# last\n", "f");
  const InstructionSource& written = file.stages.at(0).instructions.at(0).written;
  ASSERT_EQ(written.comments.size(), 2U);
  EXPECT_EQ(written.comments[0].text, "above");
  EXPECT_EQ(written.comments[1].line, 4);
  EXPECT_EQ(written.place.line, 3);
  EXPECT_EQ(written.last_line, 7);
  EXPECT_EQ(written.place_of("y").line, 5);
  EXPECT_EQ(written.place_of("y").column, 3);
}

TEST(Parse, ReadsDirectives) {
  const Dockerfile file = parse("#check = skip=A, B;error=true\n# Escape=`\nFROM `\na\n", "f");
  EXPECT_EQ(file.check_directive.skipped_rules, (Strings{"A", "B"}));
  EXPECT_TRUE(file.check_directive.warnings_are_errors);
  EXPECT_EQ(file.stages.at(0).from.base, "a");
  for (const std::string name :
       {"docker/dockerfile", "docker/dockerfile:1.7-labs", "docker.io/docker/dockerfile:1@sha256:0",
        "docker/dockerfile-upstream:master", "localhost:5000/docker/dockerfile:experimental"}) {
    EXPECT_EQ(parse("# syntax=" + name + "\nFROM a", "f").syntax, name);
  }
  EXPECT_EQ(parse("# hello\n# syntax=other\nFROM a", "f").syntax, "");
}

TEST(Parse, FindsHeredocs) {
  const auto run =
      first_action<dockerfile::Run>("RUN cat <<A 3<<-'B' << \"C D\"\n# a\nA\n\t\tb\t\n\tB\n\nC D\n");
  ASSERT_EQ(run.heredocs.size(), 3U);
  EXPECT_EQ(run.heredocs[0].body(), "# a\n");
  EXPECT_TRUE(run.heredocs[0].expand);
  EXPECT_EQ(run.heredocs[1].body(), "b\t\n");
  EXPECT_FALSE(run.heredocs[1].expand);
  EXPECT_EQ(run.heredocs[2].name, "C D");
  EXPECT_FALSE(run.is_lone_heredoc);
  EXPECT_TRUE(first_action<dockerfile::Run>("RUN --network=none <<A\nA").is_lone_heredoc);
  for (const std::string line :
       {"cat <<<A", "echo '<<A'", "echo \"x <<A\"", "echo \\<<A", "echo $((1 << 2))", "[\"a\", \" <<A\"]"}) {
    EXPECT_TRUE(first_action<dockerfile::Run>("RUN " + line).heredocs.empty()) << line;
  }
}

TEST(Parse, ReadsFlags) {
  const auto run =
      first_action<dockerfile::Run>(R"(RUN --mount='Type=cache,"target=/a,b",ro' --mount=target="/c d" x)");
  EXPECT_EQ(run.mounts.at(0).at(0).key, "type");
  EXPECT_EQ(run.mounts.at(0).at(1).value, "/a,b");
  EXPECT_EQ(run.mounts.at(0).at(2).value, std::nullopt);
  EXPECT_EQ(run.mounts.at(1).at(0).value, "/c d");
  const auto copy = first_action<Copy>("COPY --link --parents=FALSE --exclude=a --exclude=b x <<E y /z\nE");
  EXPECT_TRUE(copy.link);
  EXPECT_FALSE(copy.parents);
  EXPECT_EQ(copy.excludes, (Strings{"a", "b"}));
  EXPECT_EQ(copy.sources, (Strings{"x", "y"}));
  EXPECT_EQ(first_action<Healthcheck>("HEALTHCHECK --interval=1m0.5s cmd x").interval, 60'500'000'000);
  EXPECT_TRUE(first_action<Cmd>("CMD [\"a\"] # b").command.is_shell_form);
}

TEST(Parse, ErrorsHaveAPlaceACauseAndARemedy) {
  struct Case {
    std::string text;
    std::string place;     // "LINE:COLUMN:"
    std::string fragment;  // of the cause or the remedy
  };
  const std::vector<Case> cases{
      {"", "0:0:", "empty"},
      {"ARG A", "1:0:", "no FROM"},
      {"Dockerfile for my model\nFROM a",
       "1:0:", "\"Dockerfile for my model\" is not an instruction: it seems to be a title"},
      {"Run this on the cluster\nFROM a", "1:0:", "title"},
      {"1 FROM a\n2 RUN b", "1:0:", "line numbers"},
      {"1\n2\nFROM a", "1:0:", "line numbers"},
      {"  1.\t# base\n", "1:0:", "line numbers"},
      {"FROM a\n2RUN b", "2:0:", "line numbers"},
      {"FROM\u00a0a", "1:0:", "Unicode space"},
      {"FORM a", "1:0:", "did you mean \"FROM\""},
      {"FROM a\nRUN a\n  && b", "3:3:", "backslash"},
      {"FROM a\nCOYP a b", "2:1:", "did you mean \"COPY\""},
      {"FROM a AS 1b", "1:11:", "name of a stage"},
      {"FROM a # b", "1:0:", "comment"},
      {"FROM a\nRUN x\0"s, "2:0:", "NUL"},
      {"\xff\xfe\x46\0\x01\xd8"s, "0:0:", "UTF-16"},
      {"# syntax=other/frontend:1\nFROM a", "1:0:", "other/frontend:1"},
      {"#!/bin/x\n# syntax=docker/dockerfile:2\nFROM a", "2:0:", "front end"},
      {"# escape=x\nFROM a", "1:0:", "escape"},
      {"# escape=`\n# escape=`\nFROM a", "2:0:", "twice"},
      {"# check=loud\nFROM a", "1:0:", "skip="},
      {"FROM a\nCOPY \\\n  --chwon=1 a b", "3:3:", "did you mean \"--chown\""},
      {"FROM a\nADD --from=b a b", "2:5:", "no flag"},
      {"FROM a\nCOPY --chown 1 a b", "2:6:", "needs a value"},
      {"FROM a\nCOPY --link --link a b", "2:6:", "more than once"},
      {"FROM a\nCOPY --from=$B a b", "2:13:", "FROM $B AS"},
      {"FROM a\nCOPY a", "2:0:", "destination"},
      {"FROM a\nCOPY a <<E\nE", "2:0:", "destination"},
      {"FROM a\nRUN --network=nnoe a", "2:5:", "did you mean \"none\""},
      {"FROM a\nRUN <<E\na\n E\n", "2:5:", "on line 4"},
      {"FROM a\nENV A=1 B", "2:9:", "name=value"},
      {"FROM a\nENV =1", "2:0:", "a name"},
      {"FROM a\nCMD [\"a\", 1]", "2:5:", "only strings"},
      {"FROM a\nSHELL bash -c", "2:0:", "JSON"},
      {"FROM a\nHEALTHCHECK --timeout=3 CMD a", "2:13:", "unit"},
      {"FROM a\nHEALTHCHECK NONE a", "2:0:", "NONE alone"},
      {"FROM a\nONBUILD ONBUILD RUN a", "2:9:", "trigger"},
      {"FROM a\n" + std::string(kMaxFileSize, '#'), "0:0:", "limit"},
      {repeat("FROM a\n", kMaxStages + 1), "1001:0:", "limit"},
      {"FROM a\n" + repeat("USER a\n", kMaxInstructions), "50001:0:", "limit"},
      {"FROM a\nCMD " + repeat("[", 100'000) + repeat("]", 100'000), "2:5:", "only strings"},
  };
  for (const Case& test : cases) {
    const std::string error = input_error_of([&] { parse(test.text, "f"); });
    EXPECT_TRUE(error.starts_with(test.place) && error.find(test.fragment) != std::string::npos)
        << test.text.substr(0, 80) << "\n"
        << error;
    EXPECT_FALSE(error.ends_with("; ")) << error;
  }
}

TEST(Expand, AppliesModifiers) {
  FakeVariables variables;
  variables.values = {{"V", "a.b.c"}, {"P", "/x/y"}, {"E", ""}, {"U", "é1"}, {"S", "a*b"}, {"DOT", "."}};
  struct Case {
    std::string text;
    std::string expected;
  };
  const std::vector<Case> cases{
      {"${V#*.}", "b.c"},
      {"${V##*.}", "c"},
      {"${V%.*}", "a.b"},
      {"${V%%.*}", "a"},
      {"${V#x}", "a.b.c"},
      {"${V/./-}", "a-b.c"},
      {"${V//./}", "abc"},
      {"${V/b*/x}", "a.x"},
      {"${V//*/x}", "x"},
      {"${U///-}", "-é-1-"},
      {"${P//\\//_}", "_x_y"},
      {"${P##*/}", "y"},
      {"${U#?}", "1"},
      {"${U%??}", ""},
      {"${S#a\\*}", "b"},
      {"${V//$DOT/ }", "a b c"},
      {"${E-x}", ""},
      {"${E:-x}", "x"},
      {"${E+x}", "x"},
      {"${E:+x}", ""},
      {"${N-${V%%.*}}", "a"},
      {"$V\u2026", "a.b.c\u2026"},
      {"$Vé", ""},
  };
  for (const Case& test : cases) {
    EXPECT_EQ(variables.expander().expand_word(test.text), test.expected) << test.text;
  }
  EXPECT_EQ(variables.expander('`').expand_word("C:\\`$V"), "C:\\$V");
  EXPECT_EQ(variables.expander().expand_heredoc("'$V' \"\\$V"), "'a.b.c' \"$V");
  EXPECT_THROW(variables.expander().expand_word("${E:?give one}"), MissingValue);
}

TEST(Expand, StopsAtItsLimits) {
  FakeVariables variables;
  variables.values = {{"V", std::string(kMaxValueGrowth / 2, 'a')}, {"S", std::string(5'000, 'a')}};
  for (const std::string& text : {repeat("${A:-", 100'000), repeat("\"${A:-", 100'000), "$V$V$V"s,
                                  "${S//a/$S}"s, "${S#$S}"s, "${V#" + repeat("*a", 1'000) + "b}"}) {
    variables.budget = {};
    EXPECT_NE(input_error_of([&] { variables.expander().expand_word(text); }).find("limit"),
              std::string::npos)
        << text.substr(0, 20);
  }
}

}  // namespace
}  // namespace slipway::dockerfile
