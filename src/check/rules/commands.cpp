// Lint rules for shell commands in a Dockerfile that fail silently:
//   VersionRedirect     an unquoted requirement such as torch>2.6, which the shell takes for a redirection
//   IgnoredFailure      a command such as `make install || true`
//   RetryLoopSucceeds   a retry loop that succeeds even if every try fails

#include <fmt/core.h>

#include "base/text.hpp"
#include "check/matching.hpp"
#include "check/rules/rules.hpp"

namespace slipway::check {
namespace {

// In `pip install torch>2.6`, the shell sends the output to a file named "2.6", and pip sees only "torch".
bool is_unquoted_version_bound(const Redirection& redirection) {
  // Matches what follows the ">" in a requirement: "=1.0", "2.6", "v1.*", "2.0rc1" or "1.2,".
  static const Regex kVersion(
      R"(^=)"
      R"(|^v?\d+(\.(\d+|\*))*)"              // the release numbers
      R"(([-.+]?[a-z]+\d+|\.?(dev|post))*)"  // suffixes such as "rc1", "+cu124" and ".dev"
      R"((,.*)?$)");                         // the start of a further bound

  const bool follows_a_word = !redirection.written.starts_with('<') && !redirection.written.starts_with('>');
  return follows_a_word && redirection.symbol != ">>" && kVersion.matches(redirection.target);
}

void check_version_bounds(const AnalyzedInstruction& instruction, const ShellCommand& command,
                          Report& report) {
  if (!command.is_package_manager()) return;

  // A requirement such as "a>=1,<2" has two redirections, but is reported once.
  std::string last_reported;
  for (const Redirection& redirection : command.redirections) {
    const std::string& written = redirection.written;
    const bool is_same_requirement = !last_reported.empty() && written.starts_with(last_reported);
    if (is_same_requirement || !is_unquoted_version_bound(redirection)) continue;
    last_reported = written;

    // In "a >= 2", the version is a separate word that the redirection does not cover.
    std::string requirement = replace_all(replace_all(written, " ", ""), "\"", "");
    if (requirement.ends_with('=')) requirement += "VERSION";
    report.add(instruction,
               {.rule = "VersionRedirect",
                .severity = Severity::Error,
                .word = written,
                .message = fmt::format("the shell takes the {} in {} for a redirection, so the bound is lost",
                                       redirection.symbol, printable(written)),
                .remedy = "quote it: \"" + printable(requirement) + "\""});
  }
}

// As in `make check` and `cmake --build . --target unit-tests`.
bool runs_tests(const ShellCommand& command) {
  static const Regex kTestTarget(R"(^(\w+[-_])*(check|tests?)([-_]\w+)*$)");
  const bool has_targets = is_one_of(command.program(), {"make", "gmake", "ninja", "cmake", "python"});
  return has_targets && !command.has_word("install") && command.find_word(kTestTarget) != nullptr;
}

// Whether the image would lack files if this command failed.
bool produces_files(const ShellCommand& command) {
  if (command.is_package_manager() && command.has_word("install")) return true;
  if (runs_tests(command)) return false;
  if (command.has_word("setup.py")) return true;
  return is_one_of(command.program(), {"cp", "mv", "install", "rsync", "make", "gmake", "ninja", "cmake",
                                       "dpkg", "curl", "wget", "patch"});
}

// Reports commands such as `make install || true`.
void check_ignored_status(const AnalyzedInstruction& instruction, const ShellCommand& command,
                          const ShellCommand& next_command, Report& report) {
  // A script with any of these words may still handle the failure, as in `a || { echo failed; exit 1; }`.
  static const Regex kFailureHandling(R"(\b(exit|false|break)\b)");

  if (command.terminator != Terminator::Or || !produces_files(command)) return;
  const std::string fallback = next_command.program();
  if (!is_one_of(fallback, {"true", ":", "echo"}) || kFailureHandling.matches(instruction.text)) return;
  report.add(instruction,
             {.rule = "IgnoredFailure",
              .word = command.words.back().written,
              .message = quote("|| " + fallback) + " hides a failure of " + command.program() +
                         ", and of every command that is chained before it",
              .remedy = "let the command fail; if a file is optional, test for that file alone"});
}

// Reports scripts such as `if ls *.whl; then pip install *.whl; fi`.
void check_silent_skip(const AnalyzedInstruction& instruction, const ShellCommand& command, Report& report) {
  static const Regex kElseBranch(R"(\b(else|elif)\b)");
  if (!command.has_keyword("if") || command.program() != "ls" || kElseBranch.matches(instruction.text)) {
    return;
  }
  report.add(instruction, {.rule = "IgnoredFailure",
                           .word = "if ls",
                           .message = "if these files are missing, the step does nothing and succeeds",
                           .remedy = "drop the test, or add an else that fails"});
}

void check_ignored_failures(const AnalyzedInstruction& instruction, Report& report) {
  const std::vector<ShellCommand>& commands = instruction.commands;
  for (size_t index = 0; index < commands.size(); ++index) {
    if (index + 1 < commands.size()) {
      check_ignored_status(instruction, commands[index], commands[index + 1], report);
    }
    check_silent_skip(instruction, commands[index], report);
  }
}

// Whether the command starts a loop with a limited number of rounds: `for ...` or `while [ ... ]`.
bool starts_counted_loop(const ShellCommand& command) {
  const std::string program = command.program();
  if (program == "for") return true;
  return program == "[" && (command.has_keyword("while") || command.has_keyword("until"));
}

// A loop has the exit status of its last command.
// `for i in 1 2 3; do fetch && break || sleep 5; done` therefore succeeds even if every fetch fails.
void check_retry_loops(const AnalyzedInstruction& instruction, Report& report) {
  static const Regex kExplicitFailure(R"(\b(exit|false|return)\b)");

  const ShellCommand* loop = nullptr;
  bool loop_has_break = false;
  std::string last_program;
  for (const ShellCommand& command : instruction.commands) {
    const bool ends_retry_loop = command.has_keyword("done") && loop != nullptr && loop_has_break;
    const bool always_succeeds = is_one_of(last_program, {"sleep", "echo", "printf", "true"});
    if (ends_retry_loop && always_succeeds && !kExplicitFailure.matches(instruction.text)) {
      report.add(instruction, {.rule = "RetryLoopSucceeds",
                               .word = loop->first_written_word(),
                               .message = "this loop succeeds even when every try has failed",
                               .remedy = "after the last try, exit 1"});
    }

    if (starts_counted_loop(command)) {
      loop = &command;
      loop_has_break = false;
    }
    if (!command.words.empty()) last_program = command.program();
    if (command.program() == "break") loop_has_break = true;
  }
}

}  // namespace

void check_commands(const AnalyzedFile& file, Report& report) {
  for (const AnalyzedInstruction* instruction : file.all_instructions()) {
    for (const ShellCommand& command : instruction->commands) {
      check_version_bounds(*instruction, command, report);
    }
    check_ignored_failures(*instruction, report);
    check_retry_loops(*instruction, report);
  }
}

}  // namespace slipway::check
