// Instructions that do not mean what they seem to.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "check/pattern.hpp"
#include "check/subject.hpp"

namespace slipway::check {
namespace {

// The word that starts with "#", in an instruction that takes it for an argument.
bool has_false_comment(const Line& line) {
  if (!matches<"^(ARG|ENV|COPY|ADD|WORKDIR|USER|VOLUME|CMD|ENTRYPOINT)$">(line.written->keyword))
    return false;
  std::string text = line.written->text;
  if (line.written->keyword == "CMD" || line.written->keyword == "ENTRYPOINT")
    return matches<R"(^\s*\w+\s+\[.*\]\s+#)">(text);
  RE2::GlobalReplace(&text, compiled<R"(\\.|"(?:\\.|[^"\\])*"|'[^']*'|\$\{[^}]*\})">(), "x");
  return matches<R"(\s#)">(text);
}

void check_start_command(Subject& subject, const Line& line, bool has_own_shell) {
  const auto* entrypoint = line.as<dockerfile::Entrypoint>();
  const auto* cmd = line.as<dockerfile::Cmd>();
  if (entrypoint == nullptr && cmd == nullptr) return;
  const dockerfile::Command& command = cmd != nullptr ? cmd->command : entrypoint->command;
  if (!command.shell || command.args.empty()) return;
  if (matches<R"(^\[\s*['"])">(command.args[0])) {
    subject.add(line, "[", "JSONArgsRecommended", Severity::Error,
                "this is not a JSON array, so a shell gets it with its brackets",
                "use double quotes and commas, and put nothing after the array");
  } else if (!has_own_shell && !command.args[0].starts_with("exec ")) {
    subject.add(line, "", "JSONArgsRecommended", Severity::Warning,
                line.written->keyword + " runs under a shell, which may not pass on the signal that stops it",
                "write " + line.written->keyword + R"( ["program", "argument"])");
  }
}

void check_stage_structure(Subject& subject, const Stage& stage, bool& has_own_shell, bool& has_directory) {
  std::map<std::string, const Line*> last;
  for (const Line& line : stage.lines) {
    const std::string& keyword = line.written->keyword;
    if (keyword == "CMD" || keyword == "ENTRYPOINT" || keyword == "HEALTHCHECK") {
      if (const Line* earlier = std::exchange(last[keyword], &line))
        subject.add(
            *earlier, "", "MultipleInstructionsDisallowed", Severity::Warning,
            fmt::format("this {} has no effect: line {} replaces it", keyword, line.written->place.line),
            "keep one");
    }
    has_own_shell |= keyword == "SHELL";
    check_start_command(subject, line, has_own_shell);
    const auto* workdir = line.as<dockerfile::Workdir>();
    if (workdir != nullptr && !std::exchange(has_directory, true) && !matches<R"(^["']?[/$])">(workdir->path))
      subject.add(line, workdir->path, "WorkdirRelativePath", Severity::Warning,
                  "this directory is relative to whatever the base image set", "start it with /");
  }
}

void check_lost_labels(Subject& subject) {
  const auto has_label = [](const Line& line) { return line.as<dockerfile::Label>() != nullptr; };
  if (std::ranges::any_of(subject.stages, [&](const Stage& one) {
        return one.ships && std::ranges::any_of(one.lines, has_label);
      }))
    return;
  for (const Stage& stage : subject.stages) {
    const auto label = std::ranges::find_if(stage.lines, has_label);
    if (label != stage.lines.end() && stage.has_children)
      subject.add(*label, "", "LostLabel", Severity::Note,
                  "the final image does not get these labels: it is not built on this stage",
                  "move them to the final stage");
  }
}

}  // namespace

void check_structure(Subject& subject) {
  for (const Line* line : subject.all_lines()) {
    if (has_false_comment(*line))
      subject.add(
          *line, "#", "TrailingComment", Severity::Warning,
          "this is no comment: " + line->written->keyword + " reads the words after the # as arguments",
          "put the comment on a line of its own");
    const std::string platform = first_match<R"(^\s*(?i:FROM)\s+--platform=([^\s$]+)\s)">(line->text);
    if (!platform.empty())
      subject.add(*line, "--platform", "FromPlatformFlagConstDisallowed", Severity::Note,
                  "this stage is for " + quote(platform) + " whatever the build is for",
                  "leave the flag out, or use $BUILDPLATFORM");
  }
  struct Inherited {
    bool has_own_shell = false;
    bool has_directory = false;
  };
  std::vector<Inherited> states;
  for (const Stage& stage : subject.stages) {
    Inherited state = stage.parent ? states[*stage.parent] : Inherited();
    state.has_directory |= stage.planned->base.kind == plan::Source::Kind::Scratch;
    check_stage_structure(subject, stage, state.has_own_shell, state.has_directory);
    states.push_back(state);
  }
  check_lost_labels(subject);
}

}  // namespace slipway::check
