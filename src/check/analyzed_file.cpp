// Prepares a Dockerfile for the linter. Pairs each parsed instruction with the build step that the planner
// made from it, in which variables are expanded. Also splits each RUN into shell commands, and marks the
// stages whose layers are in the final image.

#include "check/analyzed_file.hpp"

#include <utility>

#include "base/text.hpp"
#include "check/matching.hpp"
#include "check/shell.hpp"

namespace slipway::check {
namespace {

// `planned` is null if the planner could not evaluate the RUN. No variable is known then.
ShellVariables environment_of(const plan::Run* planned) {
  ShellVariables variables;
  if (planned == nullptr) return variables;
  for (const std::string& entry : planned->env) {
    const auto [name, value] = cut(entry, '=');
    variables.emplace(name, value.value_or(""));
  }
  return variables;
}

// The items of the JSON form are quoted, so that the shell reader can handle both forms.
std::string as_shell_line(const dockerfile::Command& command) {
  std::string line;
  for (const std::string& arg : command.args) {
    line += command.is_shell_form ? arg : shell_quote(arg);
    line += ' ';
  }
  return line;
}

bool is_shell_script(const std::string& script) {
  static const Regex kShellShebang(R"(^#!.*\b(ba|da|z|a)?sh\b)");  // matches "#!/usr/bin/env bash"
  return !script.starts_with("#!") || kShellShebang.matches(script);
}

// In `bash build.sh <<EOF`, the heredoc is input for a script, which may run the lines in any way, or not at
// all.
bool runs_script_file(const ShellCommand& shell) {
  if (shell.has_word("-s")) return false;
  for (const ShellWord& operand : shell.operands()) {
    if (!is_one_of(operand.text, {"errexit", "nounset", "pipefail", "xtrace"})) return true;
  }
  return false;
}

void read_commands(const dockerfile::Run& run, AnalyzedInstruction& instruction) {
  const ShellVariables variables = environment_of(instruction.planned<plan::Run>());
  std::vector<ShellCommand>& commands = instruction.commands;
  if (!run.is_lone_heredoc) commands = read_script(as_shell_line(run.command), variables);
  if (run.heredocs.empty()) return;

  // The heredoc holds commands in "RUN <<EOF" and in "RUN bash <<EOF", but not in "RUN cat <<EOF".
  const bool ends_with_shell = !commands.empty() && is_shell(commands.back().program());
  if (!run.is_lone_heredoc && !ends_with_shell) return;

  const std::string script = run.heredocs.front().body();
  if (!is_shell_script(script)) return;
  if (run.is_lone_heredoc || !runs_script_file(commands.back()))
    instruction.heredoc_script_start = commands.size();
  for (ShellCommand& command : read_script(script, variables)) commands.push_back(std::move(command));
}

AnalyzedInstruction analyze_instruction(const dockerfile::Instruction& parsed, const plan::Step* step) {
  AnalyzedInstruction instruction{
      .written = &parsed.written, .action = &parsed.action, .step = step, .text = parsed.written.text};
  for (const dockerfile::Heredoc& heredoc : instruction.heredocs()) {
    for (const std::string& line : split(heredoc.content, '\n')) {
      if (!trim(line).starts_with('#')) instruction.text += "\n" + line;
    }
  }
  if (const auto* run = instruction.parsed<dockerfile::Run>()) read_commands(*run, instruction);
  return instruction;
}

AnalyzedStage analyze_stage(const dockerfile::Stage& parsed, const plan::Stage& planned) {
  AnalyzedStage stage{.planned = &planned, .from = {.written = &parsed.written, .text = parsed.written.text}};
  if (planned.base.kind == plan::Source::Kind::Stage) stage.parent = planned.base.stage;
  if (planned.base.kind == plan::Source::Kind::Image) stage.base_image = planned.base.name;

  // Instructions and steps are both sorted by line, so one pass pairs them.
  // The steps of ONBUILD triggers have the line of the FROM, and are passed over.
  auto step = planned.steps.begin();
  for (const dockerfile::Instruction& instruction : parsed.instructions) {
    const int line = instruction.written.place.line;
    while (step != planned.steps.end() && step->place.line < line) ++step;
    const bool has_step = step != planned.steps.end() && step->place.line == line;
    stage.instructions.push_back(analyze_instruction(instruction, has_step ? &*step : nullptr));
  }
  return stage;
}

void mark_stages_of_final_image(std::vector<AnalyzedStage>& stages, const std::string& target) {
  std::optional<size_t> index = stages.size() - 1;
  for (size_t candidate = 0; candidate < stages.size(); ++candidate) {
    if (stages[candidate].planned->name == lower(target)) index = candidate;
  }
  while (index) {
    stages[*index].is_in_final_image = true;
    index = stages[*index].parent;
  }
}

}  // namespace

std::vector<dockerfile::KeyValue> AnalyzedInstruction::variables() const {
  if (const auto* env = parsed<dockerfile::Env>()) return env->pairs;
  const auto* arg = parsed<dockerfile::Arg>();
  if (arg == nullptr) return {};

  std::vector<dockerfile::KeyValue> pairs;
  for (const dockerfile::Arg::Declaration& declaration : arg->declarations) {
    // The user meant the remaining words as a comment. The rule TrailingComment reports them.
    if (declaration.name.starts_with('#')) break;
    pairs.push_back({.key = declaration.name,
                     .value = declaration.default_value.value_or(""),
                     .has_equals = declaration.default_value.has_value()});
  }
  return pairs;
}

std::vector<std::string> AnalyzedInstruction::referenced_variables() const {
  static const Regex kVariableReference(R"(\$\{?([A-Za-z_]\w*))");  // captures "A" from "$A" and "${A:-b}"
  return kVariableReference.capture_all(text);
}

std::vector<std::string> AnalyzedInstruction::urls() const {
  // Captures "git+https://example.org/a@v1" or "git@example.org:a.git", up to a blank, quote or operator.
  static const Regex kUrl(R"(((?:[a-z+]+://|git@)[^\s"'`;|)<>\\]+))");
  return kUrl.capture_all(text);
}

const std::vector<dockerfile::Heredoc>& AnalyzedInstruction::heredocs() const {
  static const std::vector<dockerfile::Heredoc> kNoHeredocs;
  if (const auto* run = parsed<dockerfile::Run>()) return run->heredocs;
  if (const auto* copy = parsed<dockerfile::Copy>()) return copy->heredocs;
  return kNoHeredocs;
}

std::vector<const AnalyzedInstruction*> AnalyzedFile::all_instructions() const {
  std::vector<const AnalyzedInstruction*> instructions;
  for (const AnalyzedInstruction& instruction : global_args) instructions.push_back(&instruction);
  for (const AnalyzedStage& stage : stages) {
    instructions.push_back(&stage.from);
    for (const AnalyzedInstruction& instruction : stage.instructions) instructions.push_back(&instruction);
  }
  return instructions;
}

AnalyzedFile analyze(const dockerfile::Dockerfile& file, const plan::Graph& all_stages,
                     const std::string& target) {
  AnalyzedFile analyzed;
  for (const dockerfile::Instruction& instruction : file.global_args) {
    analyzed.global_args.push_back(analyze_instruction(instruction, nullptr));
  }

  for (size_t index = 0; index < file.stages.size(); ++index) {
    AnalyzedStage stage = analyze_stage(file.stages[index], all_stages.stages.at(index));
    if (stage.parent) {
      AnalyzedStage& parent = analyzed.stages[*stage.parent];
      parent.has_children = true;
      stage.base_image = parent.base_image;
    }
    analyzed.stages.push_back(std::move(stage));
  }
  mark_stages_of_final_image(analyzed.stages, target);

  // The comment "# slipway: context NAME=LOCATION" defines a named context within the file.
  for (const AnalyzedInstruction* instruction : analyzed.all_instructions()) {
    for (const std::string& hint : instruction->written->hints("context")) {
      analyzed.context_names.insert(cut(hint, '=').before);
    }
  }
  return analyzed;
}

}  // namespace slipway::check
