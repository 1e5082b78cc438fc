// Shell commands that fail quietly, or that suit only one machine.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "check/pattern.hpp"
#include "check/subject.hpp"

namespace slipway::check {
namespace {

void check_version_bounds(Subject& subject, const Line& line, const Command& command) {
  if (!command.is_package_manager()) return;
  std::string told;
  for (const Redirect& redirect : command.redirects) {
    const bool is_bound =
        matches<R"(^=|^v?\d+(\.(\d+|\*))*([-.+]?[a-z]+\d+|\.?(dev|post))*(,.*)?$)">(redirect.target) &&
        redirect.sign != ">>" && !matches<"^[<>]">(redirect.written);
    if (!is_bound || (!told.empty() && redirect.written.starts_with(told))) continue;
    told = redirect.written;
    const std::string bound = replace_all(replace_all(told, " ", ""), "\"", "");
    subject.add(line, told, "VersionRedirect", Severity::Error,
                fmt::format("the shell takes the {} in {} for a redirection, so the bound is lost",
                            redirect.sign, printable(told)),
                fmt::format("quote it: \"{}{}\"", printable(bound), bound.ends_with('=') ? "VERSION" : ""));
  }
}

void report_job_count(Subject& subject, const Line& line, const std::string& written, Severity severity) {
  subject.add(line, written, "FixedJobCount", severity,
              printable(written) + " starts that many compilers, whatever memory and cores there are",
              "take the count from an argument or from $(nproc); --build-env sets one with no rebuild");
}

bool is_job_setting(const std::string& written) {
  return matches<
      R"(^((\w+_)?(MAX|NUM|BUILD|MAKE)_JOBS|N?JOBS|CMAKE_BUILD_PARALLEL_LEVEL)=["']?([2-9]|\d\d+)["']?$|^MAKEFLAGS=.*-j ?([2-9]|\d\d+))">(
      written);
}

void check_job_counts(Subject& subject, const Line& line, const Command& command) {
  for (const Word& word : command.assignments) {
    if (is_job_setting(word.written)) report_job_count(subject, line, word.written, Severity::Warning);
  }
  if (!matches<"^(g?make|ninja|cmake|bazel|bazelisk|cargo|meson|scons|b2|python)$">(command.program()))
    return;
  for (size_t i = 1; i < command.words.size(); ++i) {
    const std::string& word = command.words[i].written;
    const std::string next = i + 1 < command.words.size() ? command.words[i + 1].written : "";
    const bool is_flag = word == "-j" || word == "--jobs" || word == "--parallel";
    if (matches<R"(^(-j|--jobs=|--parallel=)([2-9]|\d\d+)$)">(word)) {
      report_job_count(subject, line, word, Severity::Warning);
    } else if (is_flag && matches<R"(^([2-9]|\d\d+)$)">(next)) {
      report_job_count(subject, line, fmt::format("{} {}", word, next), Severity::Warning);
    } else if (is_flag && command.program() == "make" && !matches<R"(^["$`\d])">(next)) {
      subject.add(line, word, "FixedJobCount", Severity::Warning,
                  "make " + word + " starts every compiler at once", "give it a count, such as -j$(nproc)");
    }
  }
}

void check_hidden_failures(Subject& subject, const Line& line) {
  const std::vector<Command>& commands = line.commands;
  for (size_t i = 0; i < commands.size(); ++i) {
    const Command& command = commands[i];
    const bool brings_files =
        matches<"^(cp|mv|install|rsync|g?make|ninja|cmake|dpkg|curl|wget|patch)$">(command.program()) ||
        (command.is_package_manager() && command.has("install")) || command.has("setup.py");
    if (brings_files && command.next == "||" && i + 1 < commands.size() &&
        matches<"^(true|:|echo)$">(commands[i + 1].program()) &&
        !matches<R"(\b(exit|false|break)\b)">(line.text))
      subject.add(line, command.words.back().written, "IgnoredFailure", Severity::Warning,
                  quote("|| " + commands[i + 1].program()) + " hides a failure of " + command.program() +
                      ", and of all that is chained before it",
                  "let it fail; if the file is optional, test for that alone");
    if (command.program() == "ls" && std::ranges::count(command.keywords, "if") > 0 &&
        !matches<R"(\b(else|elif)\b)">(line.text))
      subject.add(line, "if ls", "IgnoredFailure", Severity::Warning,
                  "if these files are missing, the step does nothing and succeeds",
                  "drop the test, or add an else that fails");
  }
}

// "for i in 1 2 3; do X && break || sleep 5; done" ends with the status of sleep.
void check_retry_loops(Subject& subject, const Line& line) {
  const Command* loop = nullptr;
  bool breaks = false;
  const Command* last = nullptr;
  for (const Command& command : line.commands) {
    if (std::ranges::count(command.keywords, "done") > 0 && loop != nullptr && breaks && last != nullptr &&
        matches<"^(sleep|echo|printf|true)$">(last->program()) &&
        !matches<R"(\b(exit|false|return)\b)">(line.text))
      subject.add(line, loop->start(), "RetryLoopSucceeds", Severity::Warning,
                  "this loop succeeds even when every try has failed", "after the last try, exit 1");
    const bool is_counted =
        command.program() == "[" &&
        (std::ranges::count(command.keywords, "until") + std::ranges::count(command.keywords, "while") > 0);
    if (command.program() == "for" || is_counted) loop = &command, breaks = false;
    breaks |= command.program() == "break";
    if (!command.words.empty()) last = &command;
  }
}

}  // namespace

void check_commands(Subject& subject) {
  for (const Line* line : subject.all_lines()) {
    for (const Command& command : line->commands) {
      check_version_bounds(subject, *line, command);
      check_job_counts(subject, *line, command);
    }
    for (const dockerfile::Pair& pair : line->variables()) {
      if (is_job_setting(pair.key + "=" + pair.value))
        report_job_count(subject, *line, pair.key + "=" + pair.value,
                         line->as<dockerfile::Env>() != nullptr ? Severity::Warning : Severity::Note);
    }
    check_hidden_failures(subject, *line);
    check_retry_loops(subject, *line);
  }
}

}  // namespace slipway::check
