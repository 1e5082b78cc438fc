// The lint rule HeredocIgnoresFailure, which reports a RUN heredoc that goes on after a command has failed.
//
// The lines of a heredoc look like the commands of a RUN that are joined with "&&", but are a plain script.
// Without `set -e`, only the last command of a script decides whether the step succeeds.

#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "check/matching.hpp"
#include "check/rules/rules.hpp"

namespace slipway::check {
namespace {

// The words that start the heredoc's shell: the shebang line, the command before "<<", or the stage's SHELL.
std::vector<std::string> shell_invocation(const AnalyzedInstruction& instruction, const plan::Run& run) {
  std::vector<std::string> words;
  const size_t script_start = *instruction.heredoc_script_start;
  if (script_start > 0) {
    for (const ShellWord& word : instruction.commands[script_start - 1].words) words.push_back(word.text);
    return words;
  }

  const std::string script = instruction.heredocs().front().body();
  if (script.starts_with("#!")) return split(cut(script, '\n').before, ' ');
  return {run.args.begin(), run.args.end() - 1};  // the last argument is the script
}

bool stops_at_failure(const std::vector<std::string>& shell_words) {
  static const Regex kErrexitOption("^(-[a-zA-Z]*e[a-zA-Z]*|errexit)$");  // matches "-e" and "-euxo"
  return std::ranges::any_of(shell_words,
                             [](const std::string& word) { return kErrexitOption.matches(word); });
}

// Whether the author has decided what happens after a failure, as with `set -e`, `set +e` or `trap ... ERR`.
bool sets_failure_policy(const ShellCommand& command) {
  static const Regex kErrexitSwitch("^([-+][a-zA-Z]*e[a-zA-Z]*|errexit)$");
  if (command.program() == "set") return command.find_word(kErrexitSwitch) != nullptr;
  return command.program() == "trap" && command.has_word("ERR");
}

// False for commands that hardly fail, that only print, or that are part of the shell's syntax.
bool failure_matters(const ShellCommand& command) {
  const bool is_condition = command.has_keyword("if") || command.has_keyword("elif") ||
                            command.has_keyword("while") || command.has_keyword("until");
  if (command.words.empty() || command.is_export || is_condition) return false;
  return !is_one_of(command.program(),
                    {"echo", "printf", "cat",   "ls",      "pwd",   "set",  "unset",   "shopt", "umask",
                     "true", ":",      "mkdir", "rm",      "touch", "for",  "case",    "[",     "[[",
                     "exit", "return", "local", "declare", "trap",  "read", "function"});
}

// The change in the nesting of `if`, `case`, loops and braces at the start of a command.
int change_of_depth(const ShellCommand& command) {
  int change = 0;
  for (const std::string& keyword : command.keywords) {
    if (is_one_of(keyword, {"if", "while", "until", "{"})) ++change;
    if (is_one_of(keyword, {"fi", "done", "esac", "}"})) --change;
  }
  if (is_one_of(command.program(), {"for", "case"})) ++change;
  return change;
}

// The commands in the script of `bash -c SCRIPT` are listed before that shell, but are part of the same
// statement.
bool runs_inline(const ShellCommand& shell, const ShellCommand& inner) {
  return is_shell(shell.program()) &&
         contains_text(shell.words.back().text, inner.first_written_word() + " ");
}

// The first command that can fail and is followed by another statement. Null if there is no such command.
// A whole `if` or loop counts as one statement, since its branches do not follow each other.
const ShellCommand* first_unchecked_command(std::span<const ShellCommand> commands) {
  const ShellCommand* unchecked = nullptr;
  Terminator previous_terminator = Terminator::Sequence;
  int depth = 0;
  bool has_case_or_function = false;  // whose neighbouring commands need not follow each other
  for (const ShellCommand& command : commands) {
    if (!command.enclosing_program.empty()) continue;

    // In "f() { a; }", the word "f" names a function, and is no command.
    const bool follows_single_word =
        unchecked != nullptr && unchecked + 1 == &command && unchecked->words.size() == 1;
    if (follows_single_word && command.has_keyword("{")) unchecked = nullptr;

    // Within a branch, a command with no keyword before it follows the previous command.
    const bool continues_branch = unchecked != nullptr && unchecked + 1 == &command &&
                                  command.keywords.empty() && !has_case_or_function;
    const bool starts_statement =
        (depth == 0 || continues_branch) && previous_terminator == Terminator::Sequence;
    if (command.program() == "case" || command.has_keyword("{")) has_case_or_function = true;
    if (unchecked != nullptr && starts_statement && !runs_inline(command, *unchecked)) return unchecked;
    if (sets_failure_policy(command)) return nullptr;

    // The author has thought of a failure in "a || b".
    const bool is_handled = previous_terminator == Terminator::Or || command.terminator == Terminator::Or;
    if (is_handled && depth == 0) unchecked = nullptr;
    if (!is_handled && unchecked == nullptr && failure_matters(command)) unchecked = &command;

    depth += change_of_depth(command);
    previous_terminator = command.terminator;
  }
  return nullptr;
}

void check_heredoc_script(const AnalyzedInstruction& instruction, Report& report) {
  static const Regex kShellName(R"(\b(ba|da|z|a)?sh\b)");

  const auto* run = instruction.planned<plan::Run>();
  if (run == nullptr || !instruction.heredoc_script_start) return;
  const std::vector<std::string> invocation = shell_invocation(instruction, *run);
  const bool tests_exit_status = contains_text(instruction.text, "$?");
  if (!kShellName.matches(join(invocation, " ")) || stops_at_failure(invocation) || tests_exit_status) return;

  const std::span<const ShellCommand> commands = instruction.commands;
  const ShellCommand* unchecked =
      first_unchecked_command(commands.subspan(*instruction.heredoc_script_start));
  if (unchecked == nullptr) return;
  report.add(instruction,
             {.rule = "HeredocIgnoresFailure",
              .message = "this script goes on after a command fails, and the step can still succeed",
              .remedy = "start the script with \"set -e\""});
}

}  // namespace

void check_heredoc_scripts(const AnalyzedFile& file, Report& report) {
  for (const AnalyzedInstruction* instruction : file.all_instructions())
    check_heredoc_script(*instruction, report);
}

}  // namespace slipway::check
