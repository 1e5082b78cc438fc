// The lint rule LostAssignment, which reports a shell variable that is meant for a program, but reaches none:
//
//   RUN FORCE_CUDA=1 && pip install .    the assignment is a command of its own, and exports nothing
//   RUN export FORCE_CUDA=1              the shell ends with the RUN, and so does the variable

#include <algorithm>
#include <set>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "check/matching.hpp"
#include "check/rules/rules.hpp"
#include "plan/image_variables.hpp"

namespace slipway::check {
namespace {

// By convention, a name in lower case belongs to the script. The shell itself reads names such as IFS.
bool is_meant_for_programs(const std::string& name) {
  static const Regex kEnvironmentName("^[A-Z][A-Z0-9_]*$|_proxy$");
  static const Regex kShellVariable(R"(^(IFS|PS\d|OPTIND|CDPATH|GLOBIGNORE|TIMEFORMAT|SECONDS|BASH_\w+)$)");
  return kEnvironmentName.matches(name) && !kShellVariable.matches(name);
}

// The names that the script mentions other than in an assignment, as in $A, $((A + 1)) and `export A`.
std::set<std::string> names_used_by_script(const AnalyzedInstruction& instruction) {
  static const Regex kNameWithEquals(R"((\w+=?))");  // captures "A" from "$A", and "A=" from "A=1"
  const std::vector<std::string> words = kNameWithEquals.capture_all(instruction.text);
  std::set<std::string> names(words.begin(), words.end());
  for (const std::string& name : instruction.referenced_variables()) names.insert(name);
  return names;
}

// Whether other code may see the variable that the command at `index` assigns, although it is not exported.
bool exposes_assignment(const std::vector<ShellCommand>& commands, size_t index) {
  static const Regex kExportAllOption("^(-[a-z]*a[a-z]*|allexport)$");
  for (size_t i = 0; i < commands.size(); ++i) {
    const std::string program = commands[i].program();
    if (program == "set" && commands[i].find_word(kExportAllOption) != nullptr) return true;
    if (!is_one_of(program, {"source", ".", "eval"})) continue;
    // An earlier script may have exported the variable, unless that script only activates an environment.
    static const Regex kActivation("activate$");
    if (i > index || commands[i].find_word(kActivation) == nullptr) return true;
  }
  return false;
}

// An assignment to a variable that is already in the environment needs no `export`.
bool is_in_environment(const std::string& name, const plan::Run& run, const AnalyzedStage& stage) {
  if (name == "HOME" || get_variable(run.env, name)) return true;
  return plan::image_probably_sets(stage.base_image, name);
}

// The number of commands before the assignments, if any, that end the script.
size_t count_before_final_assignments(const std::vector<ShellCommand>& commands) {
  size_t count = commands.size();
  while (count > 0 && commands[count - 1].words.empty() && commands[count - 1].keywords.empty()) --count;
  return count;
}

void check_assignments_of_run(const AnalyzedStage& stage, const AnalyzedInstruction& instruction,
                              const plan::Run& run, Report& report) {
  const std::vector<ShellCommand>& commands = instruction.commands;
  const std::set<std::string> used_names = names_used_by_script(instruction);
  const size_t first_final_assignment = count_before_final_assignments(commands);

  for (size_t index = 0; index < commands.size(); ++index) {
    const ShellCommand& command = commands[index];
    // An assignment before a command applies to that command alone, and `cd` starts no program.
    if (!command.words.empty() && command.program() != "cd") continue;
    const bool exposes_variables = exposes_assignment(commands, index);

    for (const ShellWord& assignment : command.assignments) {
      const std::string name = cut(assignment.text, '=').before;
      if (!is_meant_for_programs(name)) continue;

      Problem problem{.rule = "LostAssignment", .word = name + "="};
      if (index >= first_final_assignment) {
        problem.message = name + " is lost when this RUN ends, so no later step sees the variable";
        problem.remedy = "set the variable with ENV or ARG";
      } else {
        const bool may_be_seen = command.is_export || exposes_variables || used_names.contains(name);
        if (may_be_seen || is_in_environment(name, run, stage)) continue;
        problem.message =
            name + " is not exported, so the commands after the assignment do not see the variable";
        problem.remedy =
            "write \"export " + name + "=...\", or put the assignment directly before the command";
      }

      // The output of a command is more often a leftover than a setting.
      if (!command.is_export && contains_text(assignment.text, "$()")) problem.severity = Severity::Note;
      report.add(instruction, problem);
    }
  }
}

}  // namespace

void check_assignments(const AnalyzedFile& file, Report& report) {
  for (const AnalyzedStage& stage : file.stages) {
    for (const AnalyzedInstruction& instruction : stage.instructions) {
      const auto* run = instruction.planned<plan::Run>();
      // A program that gets a heredoc as input may evaluate the lines, and then read the variables.
      const bool has_input_heredoc = !instruction.heredocs().empty() && !instruction.heredoc_script_start;
      if (run != nullptr && !has_input_heredoc) check_assignments_of_run(stage, instruction, *run, report);
    }
  }
}

}  // namespace slipway::check
