#pragma once

// The ARG and ENV variables that an instruction can see, and the expansion of text with those variables.
//
// There is one global scope, for the ARGs above the first FROM, and one scope for each stage.
// A stage sees a global argument only after the stage declares the argument again with ARG.
//
// `slipway check` knows no base image and few build arguments, so a variable that is unset or empty there
// may have a value in a real build. An instruction that reads such a variable is "uncertain".
// So is each variable that an uncertain instruction sets, and each instruction that reads that variable.
// In a check, an error in an uncertain instruction becomes a NeedsValue finding.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dockerfile/expand.hpp"
#include "plan/plan_state.hpp"

namespace slipway::plan {

class Scope : private dockerfile::VariableLookup {
 public:
  // A warning about the instruction that is being evaluated.
  struct InstructionWarning {
    std::string rule;
    std::string message;
    std::string remedy;
    std::string word;  // the text that the warning points at; empty for the whole first line
  };

  // Creates the global scope, which starts with the predefined arguments.
  explicit Scope(PlanState& state);
  // Creates the empty scope of a stage that has no parent stage. A child stage copies its parent's scope.
  Scope(PlanState& state, const Scope& globals) : state_(&state), globals_(&globals) {}

  // Calls `work` with `instruction` as the current instruction. Any error gets the instruction's location.
  // The functions that expand text or warn may be called only from within `work`.
  void evaluate(const dockerfile::InstructionSource& instruction, const std::function<void()>& work);

  // See dockerfile::Expander.
  std::string expand_word(std::string_view text);
  std::vector<std::string> expand_words(std::string_view text);
  std::string expand_heredoc(std::string_view text);

  // Whether the current instruction is uncertain so far.
  bool is_uncertain() const { return instruction_is_uncertain_; }
  // Records that the base image has not been looked up, and so may set any variable.
  // `image` is empty if the name of the image is unknown too.
  void mark_base_unknown(std::string image);
  // Records that the current instruction depends on the working directory, which an unknown base may set.
  void note_use_of_working_directory();

  // Sets a variable, as ENV does.
  void set_variable(const std::string& name, std::string value);
  // Sets a variable that comes from the config of the base image or of the parent stage.
  void inherit_variable(const std::string& name, std::string value);
  // Applies one declaration of an ARG. Returns the argument's value, or nullopt if the argument has none.
  std::optional<std::string> declare_arg(const dockerfile::Arg::Declaration& declaration);

  // Examines the script of a RUN, whose variables the shell expands. Only for the scope of a stage.
  // Warns of each global argument that the script reads but the stage has not declared.
  // Returns the names of the ARG and ENV variables that the script reads, and that have no value.
  std::vector<std::string> check_script_variables(std::string_view script);

  // The same message is reported only once for each instruction.
  void warn(InstructionWarning warning);

  // "NAME=value" for each variable that has a value, in the order of the latest assignments.
  std::vector<std::string> environment() const;
  // "NAME=value" for each ARG, with or without a value, in the order of the first declarations.
  std::vector<std::string> declared_args() const;
  // True also for an ARG that has no value.
  bool has_variable(const std::string& name) const { return variables_.contains(name); }

  // Roughly the bytes that a copy of this scope takes.
  size_t estimated_size() const;
  PlanState& state() const { return *state_; }

 private:
  struct Variable {
    std::optional<std::string> value;
    size_t assignment_order = 0;
    size_t declaration_order = 0;  // 0 if no ARG declares the variable
    bool is_uncertain = false;
  };

  bool is_global_scope() const { return globals_ == nullptr; }
  // Whether this is the scope of a stage, and the global scope has the variable.
  bool is_global_arg(const std::string& name) const;
  // Whether the base image has not been looked up, and probably has a variable with this global argument's
  // name.
  bool base_probably_sets(const std::string& name) const;

  const std::string* find(const std::string& name, dockerfile::VariableUse use) override;
  // Calls `work` with an expander. An error points at `word`.
  void with_expander(std::string_view word, const std::function<void(const dockerfile::Expander&)>& work);
  std::optional<std::string> value_for_arg(const dockerfile::Arg::Declaration& declaration);

  // Whether `rule` has not yet reported `subject` for the current instruction.
  bool is_first_report(const std::string& rule, const std::string& subject);
  void warn_of_undefined_variable(const std::string& name, dockerfile::VariableUse use);
  void warn_of_undeclared_global(const std::string& rule, const std::string& name);

  PlanState* state_;
  const Scope* globals_ = nullptr;  // null in the global scope itself
  std::map<std::string, Variable> variables_;
  size_t sequence_number_ = 0;  // increases with each assignment and declaration
  bool base_is_unknown_ = false;
  std::string unknown_base_name_;

  const dockerfile::InstructionSource* instruction_ = nullptr;  // the current instruction
  bool instruction_is_uncertain_ = false;
};

}  // namespace slipway::plan
