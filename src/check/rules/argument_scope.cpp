// Lint rules for the scope of a Dockerfile's ARGs. They report an argument that is read where it has no value
// (ArgOutOfScope), and an argument that is given a default in several places (RepeatedDefault).
//
// An ARG in a stage is visible from its own line to the end of that stage, and in the stage's descendants.
// If a stage reads an ARG from above the first FROM without declaring it again, the warning comes from
// src/plan, and not from these rules.

#include <fmt/core.h>

#include <map>
#include <optional>
#include <set>
#include <utility>

#include "check/matching.hpp"
#include "check/rules/rules.hpp"
#include "plan/arguments.hpp"
#include "plan/image_variables.hpp"

namespace slipway::check {
namespace {

// The variables that the script of a RUN sets for itself. Empty for any other instruction.
std::set<std::string> variables_set_by_script(const AnalyzedInstruction& instruction) {
  // Captures "A" from "A=1".
  static const Regex kAssignedName(R"((\w+)=)");
  // Captures "A" from "for A in" and from "read A".
  static const Regex kLoopOrInputName(R"(\b(?:for|read) (\w+))");

  std::set<std::string> names;
  if (instruction.keyword() != "RUN") return names;
  for (const std::string& name : kAssignedName.capture_all(instruction.text)) names.insert(name);
  for (const std::string& name : kLoopOrInputName.capture_all(instruction.text)) names.insert(name);
  return names;
}

// Whether the base image or the builder probably sets this variable.
bool is_usually_inherited(const std::string& name, const AnalyzedStage& stage) {
  if (plan::is_proxy_argument(name) || is_one_of(name, {"PATH", "HOME", "USER", "LD_LIBRARY_PATH"}))
    return true;
  return plan::image_probably_sets(stage.base_image, name);
}

class ArgumentScopeChecker {
 public:
  ArgumentScopeChecker(const AnalyzedFile& file, Report& report) : file_(file), report_(report) {
    for (const AnalyzedInstruction& instruction : file.global_args) {
      for (const dockerfile::KeyValue& variable : instruction.variables()) {
        std::optional<DefaultValue>& default_value = global_args_[variable.key];
        if (variable.has_equals) {
          default_value = DefaultValue{.line = instruction.line(), .value = variable.value};
        }
      }
    }

    for (const AnalyzedStage& stage : file.stages) {
      for (const AnalyzedInstruction& instruction : stage.instructions) {
        if (instruction.keyword() != "ARG") continue;
        for (const dockerfile::KeyValue& variable : instruction.variables()) {
          first_declaration_lines_.emplace(variable.key, instruction.line());
        }
      }
    }
  }

  void check() {
    std::vector<VisibleVariables> variables_by_stage;
    for (const AnalyzedStage& stage : file_.stages) {
      VisibleVariables visible;
      if (stage.parent) visible = variables_by_stage[*stage.parent];
      for (const AnalyzedInstruction& instruction : stage.instructions) {
        check_reads(stage, instruction, visible);
        for (const dockerfile::KeyValue& variable : instruction.variables()) {
          declare(instruction, variable, visible);
        }
      }
      variables_by_stage.push_back(std::move(visible));
    }
  }

 private:
  struct DefaultValue {
    int line = 0;
    std::string value;
  };
  // The variables in a scope, each with the latest default that an ARG gave it.
  using VisibleVariables = std::map<std::string, std::optional<DefaultValue>>;

  // Reports each variable that some stage's ARG declares, but that is not visible to this instruction.
  void check_reads(const AnalyzedStage& stage, const AnalyzedInstruction& instruction,
                   const VisibleVariables& visible) {
    // The variables in these instructions are expanded only in a container, or in a later build.
    if (is_one_of(instruction.keyword(), {"CMD", "ENTRYPOINT", "HEALTHCHECK", "ONBUILD"})) return;

    const std::set<std::string> script_variables = variables_set_by_script(instruction);
    for (const std::string& name : instruction.referenced_variables()) {
      if (!first_declaration_lines_.contains(name) || global_args_.contains(name)) continue;
      const int declaration_line = first_declaration_lines_.at(name);

      const bool may_have_value = visible.contains(name) || script_variables.contains(name) ||
                                  declaration_line == instruction.line() || is_usually_inherited(name, stage);
      if (may_have_value) continue;
      report_.add(
          instruction,
          {.rule = "ArgOutOfScope",
           .word = name,
           .message = fmt::format("{} has no value here: the ARG of line {} does not reach this instruction",
                                  name, declaration_line),
           .remedy = "declare the argument above the first FROM, and again in each stage that uses it"});
    }
  }

  // Makes the variable visible, and reports a default that competes with an earlier default.
  void declare(const AnalyzedInstruction& instruction, const dockerfile::KeyValue& variable,
               VisibleVariables& visible) {
    const std::string& name = variable.key;
    visible.try_emplace(name);

    // A default such as "ARG A=$B" is computed, and is not a second place where a constant is maintained.
    const bool has_constant_default =
        instruction.keyword() == "ARG" && variable.has_equals && !contains_text(variable.value, "$");
    if (!has_constant_default) return;

    std::optional<DefaultValue> earlier = visible.at(name);
    if (!earlier && global_args_.contains(name)) earlier = global_args_.at(name);
    visible.at(name) = DefaultValue{.line = instruction.line(), .value = variable.value};
    if (!earlier) return;

    Problem problem{.rule = "RepeatedDefault",
                    .word = name,
                    .message = fmt::format("{} has another default at line {}", name, earlier->line),
                    .remedy = "give one default above the first FROM, and write \"ARG " + name + "\" here"};
    if (earlier->value == variable.value) {
      problem.severity = Severity::Note;
      problem.message = fmt::format("{} has a second copy of this default at line {}", name, earlier->line);
    }
    report_.add(instruction, std::move(problem));
  }

  const AnalyzedFile& file_;
  Report& report_;
  VisibleVariables global_args_;
  std::map<std::string, int> first_declaration_lines_;  // for the ARGs in all stages
};

}  // namespace

void check_argument_scope(const AnalyzedFile& file, Report& report) {
  ArgumentScopeChecker(file, report).check();
}

}  // namespace slipway::check
