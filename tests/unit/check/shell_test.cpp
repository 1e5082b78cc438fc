#include "check/shell.hpp"

#include <gtest/gtest.h>

#include "base/text.hpp"

namespace slipway::check {
namespace {

std::string symbol_of(Terminator terminator) {
  if (terminator == Terminator::And) return "&&";
  if (terminator == Terminator::Or) return "||";
  if (terminator == Terminator::Pipe) return "|";
  return ";";
}

std::string bracketed(const std::vector<ShellWord>& words) {
  std::string text;
  for (const ShellWord& word : words) text += "[" + word.text + "]";
  return text;
}

// Shows each command as: <keyword>{assignment}[word](redirection)@enclosing-program TERMINATOR
std::string describe_script(const std::string& script, const ShellVariables& variables = {}) {
  std::vector<std::string> descriptions;
  for (const ShellCommand& command : read_script(script, variables)) {
    std::string text;
    for (const std::string& keyword : command.keywords) text += "<" + keyword + ">";
    for (const ShellWord& assignment : command.assignments) text += "{" + assignment.text + "}";
    text += bracketed(command.words);
    for (const Redirection& redirection : command.redirections) {
      text += "(" + redirection.symbol + redirection.target + ")";
    }
    if (!command.enclosing_program.empty()) text += "@" + command.enclosing_program;
    descriptions.push_back(text + symbol_of(command.terminator));
  }
  return join(descriptions, " ");
}

ShellCommand only_command(const std::string& script) { return read_script(script, {}).at(0); }

struct ScriptCase {
  std::string script;
  std::string expected;
};

TEST(ShellReader, SplitsAScriptIntoCommands) {
  const std::vector<ScriptCase> cases{
      {"", ""},
      // Operators and reserved words.
      {"a 1 && b || c | d; e & f\ng", "[a][1]&& [b]|| [c]| [d]; [e]; [f]; [g];"},
      {"(a; b) || c", "[a]; [b]|| [c];"},
      {"if ! a; then echo fi; fi", "<if><!>[a]; <then>[echo][fi]; <fi>;"},
      // Quotes, escapes and comments.
      {R"(a "b; 'c'" 'd "e"' f\ g "")", R"([a][b; 'c'][d "e"][f g][];)"},
      {"a \\\n b#c # d; e\nf", "[a][b#c]; [f];"},
      // Wrappers and assignments.
      {"A=1 sudo -E env B=2 make C=3", "{A=1}{B=2}[make][C=3];"},
      {"/usr/bin/python3 -m pip list; python3 a.py", "[pip][list]; [python3][a.py];"},
      // Redirections and heredocs.
      {"a >b 2>> c <d 2>&1 &>e", "[a](>b)(>>c)(<d)(>e);"},
      {"cat <<-EOF >a\nrm b\n\tEOF\nc", "[cat](>a); [c];"},
      {"read a <<< 1.2 >b\nc", "[read][a](>b); [c];"},
      // Nested scripts.
      {"echo $(a | b) `c` $((1 + 2))", "[a]@echo| [b]@echo; [c]@echo; [echo][$()][$()][$()];"},
      {"A=$(date)", "[date]@=; {A=$()};"},
      {"bash <(curl a)", "[curl][a]@bash; [bash][$()];"},
      {"sh -ec 'a && b'; python -c 'c'", "[a]&& [b]; [sh][-ec][a && b]; [python][-c][c];"},
      // Text that a shell would refuse.
      {"a 'b", "[a][b];"},
      {"a \"$(b", "[b]@a; [a][$()];"},
      {"a \\", "[a][];"},
  };
  for (const ScriptCase& test : cases) EXPECT_EQ(describe_script(test.script), test.expected) << test.script;
}

TEST(ShellReader, ExpandsTheVariablesThatItKnows) {
  const ShellVariables variables{{"A", "1 2"}, {"EMPTY", ""}};
  const std::vector<ScriptCase> cases{
      {"x $A \"${A}b\" '$A' \\$A", "[x][1 2][1 2b][$A][$A];"},
      {"x $UNKNOWN ${UNKNOWN} ${A%2}", "[x][$UNKNOWN][$UNKNOWN][$A];"},
      {"x ${A:-d} ${EMPTY:-d} ${UNKNOWN-d}", "[x][1 2][d][d];"},
      {"export A=3; x $A", "{A=3}; [x][3];"},
      {"A=3 y; x $A", "{A=3}[y]; [x][1 2];"},
  };
  for (const ScriptCase& test : cases) {
    EXPECT_EQ(describe_script(test.script, variables), test.expected) << test.script;
  }
}

TEST(ShellReader, LimitsNestingAndTheGrowthOfValues) {
  std::string nested;
  for (int level = 0; level < 1'000; ++level) nested += "a $(";
  EXPECT_EQ(read_script(nested, {}).size(), 21U);  // the script itself, and 20 levels of substitutions

  std::string doubling = "A=x;";
  for (int round = 0; round < 64; ++round) doubling += "A=$A$A;";
  for (const ShellCommand& command : read_script(doubling, {})) {
    EXPECT_TRUE(command.assignments.at(0).text.size() < 10'000);
  }
}

TEST(ShellReader, KeepsTheWrittenText) {
  const ShellCommand command = only_command("pip install \"$A\" b>=1,<2 2>log");
  EXPECT_EQ(command.words.at(2).written, "\"$A\"");
  EXPECT_EQ(command.redirections.front().written, "b>=1,<2");
  EXPECT_EQ(command.redirections.back().written, ">log");
}

TEST(ShellCommands, NameTheirProgram) {
  const std::vector<ScriptCase> cases{{"/opt/venv/bin/pip3.12 list", "pip"},
                                      {"python$VERSION a.py", "python"},
                                      {"pipx run a", "pipx"},
                                      {"A=1", ""}};
  for (const ScriptCase& test : cases) EXPECT_EQ(only_command(test.script).program(), test.expected);

  EXPECT_TRUE(is_shell("/bin/bash"));
  EXPECT_FALSE(is_shell("ssh"));
  EXPECT_TRUE(only_command("uv pip install a").installs_python_packages());
  EXPECT_FALSE(only_command("apt-get install a").installs_python_packages());
  EXPECT_TRUE(only_command("apt-get install a").is_package_manager());
}

TEST(ShellCommands, SeparateOptionsFromOperands) {
  const ShellCommand command = only_command("git clone -b main --depth=1 url directory --last");
  EXPECT_EQ(command.option_value("-b"), "main");
  EXPECT_EQ(command.option_value("--depth"), "1");
  EXPECT_EQ(command.option_value("--dep"), "");
  EXPECT_EQ(command.option_value("--last"), "");
  EXPECT_EQ(bracketed(command.operands()), "[clone][main][url][directory]");
  EXPECT_EQ(bracketed(command.operands({"-b"})), "[clone][url][directory]");
}

}  // namespace
}  // namespace slipway::check
