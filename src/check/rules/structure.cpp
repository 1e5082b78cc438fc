// Lint rules for Dockerfile instructions that do not mean what they seem to mean:
//   TrailingComment                   a "#" after the arguments, where it starts no comment
//   JSONArgsRecommended               a CMD or ENTRYPOINT that runs under a shell
//   MultipleInstructionsDisallowed    a CMD, ENTRYPOINT or HEALTHCHECK that a later line replaces
//   WorkdirRelativePath               a WORKDIR that depends on the base image's working directory
//   FromPlatformFlagConstDisallowed   a FROM with a constant --platform
//   LostLabel                         a LABEL that does not reach the final image

#include <fmt/core.h>

#include <map>

#include "base/text.hpp"
#include "check/matching.hpp"
#include "check/rules/rules.hpp"

namespace slipway::check {
namespace {

// A Dockerfile has comments only on lines of their own. RUN is exempt, because its shell handles the "#".
bool has_trailing_comment(const AnalyzedInstruction& instruction) {
  // Matches `CMD ["a"] # why`. The comment makes the JSON invalid, so the whole text goes to a shell.
  static const Regex kCommentAfterArray(R"(^\s*\w+\s+\[.*\]\s+#)");
  // Matches the parts in which a "#" is surely meant literally: \#, "a # b", 'a # b' and ${A#b}.
  static const Regex kQuotedText(R"(\\.|"(?:\\.|[^"\\])*"|'[^']*'|\$\{[^}]*\})");
  static const Regex kHashAfterBlank(R"(\s#)");

  const std::string& text = instruction.written->text;
  if (is_one_of(instruction.keyword(), {"CMD", "ENTRYPOINT"})) return kCommentAfterArray.matches(text);
  if (!is_one_of(instruction.keyword(), {"ARG", "ENV", "COPY", "ADD", "WORKDIR", "USER", "VOLUME"})) {
    return false;
  }
  return kHashAfterBlank.matches(kQuotedText.replace_all(text, "x"));
}

void check_trailing_comment(const AnalyzedInstruction& instruction, Report& report) {
  if (!has_trailing_comment(instruction)) return;
  report.add(instruction, {.rule = "TrailingComment",
                           .word = "#",
                           .message = "this is not a comment: " + instruction.keyword() +
                                      " reads the words after the # as arguments",
                           .remedy = "put the comment on a line of its own"});
}

void check_constant_platform(const AnalyzedInstruction& instruction, Report& report) {
  // Captures "linux/amd64" from "FROM --platform=linux/amd64 debian". A value with a variable does not match.
  static const Regex kConstantPlatform(R"(^\s*(?i:FROM)\s+--platform=([^\s$]+)\s)");
  const std::string platform = kConstantPlatform.capture(instruction.text);
  if (platform.empty()) return;
  report.add(instruction,
             {.rule = "FromPlatformFlagConstDisallowed",
              .severity = Severity::Note,
              .word = "--platform",
              .message = "this stage is for " + quote(platform) + ", whatever the build's platform is",
              .remedy = "leave the flag out, or use $BUILDPLATFORM"});
}

// The settings that a stage inherits from its parent stage.
struct InheritedSettings {
  bool has_custom_shell = false;
  bool has_known_workdir = false;
};

// The command of a CMD or an ENTRYPOINT. Null for any other instruction.
const dockerfile::Command* start_command_of(const AnalyzedInstruction& instruction) {
  if (const auto* cmd = instruction.parsed<dockerfile::Cmd>()) return &cmd->command;
  if (const auto* entrypoint = instruction.parsed<dockerfile::Entrypoint>()) return &entrypoint->command;
  return nullptr;
}

void check_start_command(const AnalyzedInstruction& instruction, const InheritedSettings& settings,
                         Report& report) {
  static const Regex kStartOfArray(R"(^\[\s*['"])");  // matches ['a', 'b'] and ["a" "b"]

  const dockerfile::Command* command = start_command_of(instruction);
  if (command == nullptr || !command->is_shell_form || command->args.empty()) return;
  const std::string& shell_line = command->args.front();

  if (kStartOfArray.matches(shell_line)) {
    report.add(instruction,
               {.rule = "JSONArgsRecommended",
                .severity = Severity::Error,
                .word = "[",
                .message = "this is not a valid JSON array, so a shell gets the text with its brackets",
                .remedy = "use double quotes and commas, and put nothing after the array"});
    return;
  }

  // A SHELL instruction shows that the shell is wanted. With `exec`, the program replaces the shell.
  if (settings.has_custom_shell || shell_line.starts_with("exec ")) return;

  // A CMD is only a default. An ENTRYPOINT under a shell also drops the arguments of the container,
  // but has no simple JSON form if the line uses the shell's operators or variables.
  const bool needs_shell = shell_line.find_first_of("&|;$<>") != std::string::npos;
  const bool is_minor = instruction.keyword() == "CMD" || needs_shell;
  report.add(instruction,
             {.rule = "JSONArgsRecommended",
              .severity = is_minor ? Severity::Note : Severity::Warning,
              .message = instruction.keyword() +
                         " runs under a shell, which may not pass on the container's stop signal",
              .remedy = "write " + instruction.keyword() + R"( ["program", "argument"])"});
}

// Only the first WORKDIR depends on the base image. A later relative path builds on a known directory.
void check_first_workdir(const AnalyzedInstruction& instruction, InheritedSettings& settings,
                         Report& report) {
  static const Regex kAbsoluteOrVariable(R"(^["']?[/$])");  // matches /app, "/app" and $HOME

  const auto* workdir = instruction.parsed<dockerfile::Workdir>();
  if (workdir == nullptr || settings.has_known_workdir) return;
  settings.has_known_workdir = true;

  if (kAbsoluteOrVariable.matches(workdir->path)) return;
  report.add(instruction,
             {.rule = "WorkdirRelativePath",
              .word = workdir->path,
              .message = "this path is relative to whatever working directory the base image sets",
              .remedy = "start the path with /"});
}

void report_replaced_instruction(const AnalyzedInstruction& replaced, const AnalyzedInstruction& replacement,
                                 Report& report) {
  const std::string& keyword = replaced.keyword();
  report.add(replaced, {.rule = "MultipleInstructionsDisallowed",
                        .message = fmt::format("this {} has no effect: line {} replaces it", keyword,
                                               replacement.line()),
                        .remedy = "keep only one " + keyword + " in the stage"});
}

// Updates `settings` to their state at the end of the stage.
void check_stage_structure(const AnalyzedStage& stage, InheritedSettings& settings, Report& report) {
  std::map<std::string, const AnalyzedInstruction*> latest_by_keyword;
  for (const AnalyzedInstruction& instruction : stage.instructions) {
    const std::string& keyword = instruction.keyword();
    if (is_one_of(keyword, {"CMD", "ENTRYPOINT", "HEALTHCHECK"})) {
      if (latest_by_keyword.contains(keyword)) {
        report_replaced_instruction(*latest_by_keyword.at(keyword), instruction, report);
      }
      latest_by_keyword[keyword] = &instruction;
    }

    if (keyword == "SHELL") settings.has_custom_shell = true;
    check_start_command(instruction, settings, report);
    check_first_workdir(instruction, settings, report);
  }
}

const AnalyzedInstruction* first_label_of(const AnalyzedStage& stage) {
  for (const AnalyzedInstruction& instruction : stage.instructions) {
    if (instruction.keyword() == "LABEL") return &instruction;
  }
  return nullptr;
}

// Labels in a shared base stage were probably meant for the final image, if the final image has no labels.
void check_lost_labels(const AnalyzedFile& file, Report& report) {
  for (const AnalyzedStage& stage : file.stages) {
    if (stage.is_in_final_image && first_label_of(stage) != nullptr) return;
  }
  for (const AnalyzedStage& stage : file.stages) {
    const AnalyzedInstruction* label = first_label_of(stage);
    if (label == nullptr || !stage.has_children) continue;
    report.add(*label, {.rule = "LostLabel",
                        .severity = Severity::Note,
                        .message = "the final image does not get these labels: it is not built on this stage",
                        .remedy = "move the labels to the final stage"});
  }
}

}  // namespace

void check_structure(const AnalyzedFile& file, Report& report) {
  for (const AnalyzedInstruction* instruction : file.all_instructions()) {
    check_trailing_comment(*instruction, report);
    check_constant_platform(*instruction, report);
  }

  std::vector<InheritedSettings> settings_by_stage;
  for (const AnalyzedStage& stage : file.stages) {
    InheritedSettings settings;
    if (stage.parent) settings = settings_by_stage[*stage.parent];
    if (stage.planned->base.kind == plan::Source::Kind::Scratch) settings.has_known_workdir = true;
    check_stage_structure(stage, settings, report);
    settings_by_stage.push_back(settings);
  }

  check_lost_labels(file, report);
}

}  // namespace slipway::check
