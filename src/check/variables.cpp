// The values that ARG and ENV give.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "check/pattern.hpp"
#include "check/subject.hpp"

namespace slipway::check {
namespace {

std::string without_quotes(const std::string& value) {
  return replace_all(replace_all(value, "\"", ""), "'", "");
}

void check_substitution(Subject& subject, const Line& line, const std::string& name, std::string value) {
  if (matches<"^(PS[0-4]|PROMPT_COMMAND|BASH_ENV|MAKEFLAGS)$">(name)) return;  // their readers do run it
  if (value.starts_with('\'') && value.ends_with('\'')) return;
  value = replace_all(value, "\\$", "");
  const std::string start = value.find("$(") != std::string::npos ? "$(" : first_match<"(`)[^`]+`">(value);
  if (!start.empty())
    subject.add(
        line, start, "CommandSubstitution",
        line.as<dockerfile::Env>() != nullptr ? Severity::Error : Severity::Warning,
        fmt::format("{} runs no command: {} gets that text as it stands", line.written->keyword, name),
        "write the value out, or set the variable in the RUN that needs it");
}

// `known` holds the variables that this file has set so far.
void check_search_path(Subject& subject, const Line& line, const dockerfile::Pair& pair,
                       const std::set<std::string>& known) {
  if (!matches<"^((LD_)?LIBRARY_|C|C(PLUS)?_INCLUDE_|PYTHON|CLASS|LD_RUN_)?PATH$">(pair.key)) return;
  const std::string value = without_quotes(pair.value);
  const std::vector<std::string> entries = split(value, ':');
  if (std::ranges::count(entries, "") > 0) {
    subject.add(line, pair.key, "EmptyPathEntry", Severity::Warning,
                pair.key + " has an empty entry, which means the current directory",
                "remove the stray colon");
  } else if (pair.key != "PATH" && !known.contains(pair.key) && entries.size() > 1 &&
             std::ranges::count(entries, "$" + pair.key) +
                     std::ranges::count(entries, "${" + pair.key + "}") >
                 0) {
    subject.add(
        line, pair.key, "EmptyPathEntry", Severity::Note,
        "unless the base sets " + pair.key + ", it gets an empty entry, which means the current directory",
        fmt::format("write /directory${{{0}:+:${0}}}", pair.key));
  }
}

void check_secret(Subject& subject, const Line& line, const dockerfile::Pair& pair) {
  const std::string name = lower(pair.key);
  const std::string value = without_quotes(pair.value);
  const bool by_name =
      matches<"(^|_)(apikey|auth|credentials?|key|password|pword|passwd|secret|token)(_|$)|_(pat|pass)$">(
          name) &&
      !matches<
          "(^|_)(public|pub|gpg|no|use|cache|max|pad|[be]os)_|_(file|path|dir|url|id|name|type|sock|version|"
          "fingerprint)"
          "$">(name) &&
      !matches<R"((?i)^(\d{1,4}|true|false|yes|no|/.*)$)">(value) &&
      (line.as<dockerfile::Arg>() != nullptr || !value.empty());
  if (by_name || matches<R"(://[^/\s:@]*:[^/\s@$][^/\s@]*@)">(value))
    subject.add(
        line, pair.key, "SecretsUsedInArgOrEnv", Severity::Warning,
        fmt::format("{} seems to hold a secret, and {} puts it in the image's {}", pair.key,
                    line.written->keyword, line.as<dockerfile::Env>() != nullptr ? "config" : "history"),
        "pass it with --secret, and RUN --mount=type=secret,id=NAME,env=" + pair.key);
}

void check_env(Subject& subject, const Stage& stage, const Line& line, const std::set<std::string>& known) {
  std::set<std::string> here;
  for (const dockerfile::Pair& pair : line.variables()) {
    check_search_path(subject, line, pair, known);
    if (here.contains(pair.key))
      subject.add(
          line, pair.key + "=" + pair.value, "DuplicateKey", Severity::Warning,
          pair.key + " is set twice in one ENV; the first value is lost, and the second cannot read it",
          "set it once");
    for (const std::string& name : all_matches<R"(\$\{?(\w+))">(pair.value)) {
      if (name != pair.key && here.contains(name) && !known.contains(name))
        subject.add(line, pair.key + "=", "SameInstruction", Severity::Warning,
                    fmt::format("{} does not see the {} that this same ENV sets", pair.key, name),
                    "use two ENV instructions");
    }
    if (!pair.has_equals && matches<R"(^=|\s[A-Z_][A-Z\d_]*=)">(pair.value))
      subject.add(line, pair.key, "LegacyKeyValueFormat", Severity::Warning,
                  "with no = right after " + pair.key + ", all the rest of the line is its value",
                  "write NAME=value for each variable");
    if (without_quotes(pair.value).empty() && !known.contains(pair.key) && matches<"(FLAGS|PATH)$">(pair.key))
      subject.add(line, pair.key, "ErasedVariable", Severity::Warning,
                  "this erases whatever " + pair.key + " the base image set",
                  fmt::format(R"(to add to it, write {0}="${{{0}:-}} ...")", pair.key));
    if (stage.ships && matches<"^(S?CCACHE_.*|MAX_JOBS|CMAKE_BUILD_PARALLEL_LEVEL|NVCC_THREADS)$">(pair.key))
      subject.add(line, pair.key, "BuildSettingShips", Severity::Note,
                  pair.key + " is a setting of the build, but stays in the image", "use ARG, or --build-env");
    here.insert(pair.key);
  }
}

}  // namespace

void check_variables(Subject& subject) {
  for (const Line* line : subject.all_lines()) {
    for (const dockerfile::Pair& pair : line->variables()) {
      check_substitution(subject, *line, pair.key, pair.value);
      check_secret(subject, *line, pair);
    }
  }
  std::vector<std::set<std::string>> known;
  for (const Stage& stage : subject.stages) {
    std::set<std::string> names = stage.parent ? known[*stage.parent] : std::set<std::string>();
    for (const Line& line : stage.lines) {
      if (line.as<dockerfile::Env>() != nullptr) check_env(subject, stage, line, names);
      for (const dockerfile::Pair& pair : line.variables()) names.insert(pair.key);
    }
    known.push_back(std::move(names));
  }
}

}  // namespace slipway::check
