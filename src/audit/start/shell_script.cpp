// Tells which programs an entrypoint's shell script runs.
//
// The script is read from top to bottom, and no condition is evaluated. A program's failure matters only if
// the script ends with that program, or stops when the program fails. After a command that could change
// anything, such as an installer, less is certain about all later commands.

#include "audit/start/shell_script.hpp"

#include <algorithm>
#include <set>

#include "audit/start/shell_words.hpp"
#include "base/environment.hpp"
#include "base/text.hpp"
#include "check/shell.hpp"

namespace slipway::audit {
namespace {

using check::ShellCommand;
using check::Terminator;

// A script that runs more programs is no entrypoint.
constexpr size_t kMaxInvocationsOfScript = 100;

class ScriptWalk {
 public:
  ScriptWalk(const Inventory& inventory, const std::string& script, const Invocation& shell,
             OnFailure on_failure)
      : inventory_(inventory),
        script_(script),
        parameters_(shell.arguments),
        state_(shell.state),
        certainty_(shell.certainty),
        stops_at_failure_(on_failure == OnFailure::Stop) {}

  std::vector<Invocation> walk() {
    check::ShellVariables variables;
    for (const std::string& entry : state_.env) {
      const auto [name, value] = cut(entry, '=');
      variables[name] = value.value_or("");
    }
    commands_ = check::read_script(script_, variables);

    for (size_t i = 0; i < commands_.size() && !has_ended_ && invocations_.size() < kMaxInvocationsOfScript;
         ++i) {
      count_nesting(commands_[i]);
      visit(commands_[i], position_of(i));
    }
    return std::move(invocations_);
  }

 private:
  struct Position {
    bool is_conditional = false;
    bool ends_script_by_failing = false;
  };

  void count_nesting(const ShellCommand& command) {
    for (const std::string& keyword : command.keywords) {
      if (keyword == "if" || keyword == "while" || keyword == "until" || keyword == "{") ++nesting_;
      if (keyword == "fi" || keyword == "done" || keyword == "esac" || keyword == "}") --nesting_;
    }
    const std::string program = command.program();
    if (program == "for" || program == "case" || program == "select" || program == "function") ++nesting_;
  }

  // A "list" is a run of commands that are joined by &&, || or |.
  Position position_of(size_t index) const {
    const ShellCommand& command = commands_[index];
    Position position{.is_conditional =
                          nesting_ > 0 || command.is_in_parentheses || !command.enclosing_program.empty()};
    for (size_t i = index; i > 0 && commands_[i - 1].terminator != Terminator::Sequence; --i) {
      if (commands_[i - 1].terminator == Terminator::Or || is_shell_test(commands_[i - 1]))
        position.is_conditional = true;
    }

    size_t list_end = index;
    while (list_end + 1 < commands_.size() && commands_[list_end].terminator == Terminator::And) ++list_end;
    const ShellCommand& last = commands_[list_end];
    const bool is_forgiven =
        last.terminator != Terminator::Sequence || last.is_in_background || command.has_keyword("!");
    // Under `set -e`, only the last command of a list stops the script.
    const bool is_final = list_end + 1 == commands_.size() || (stops_at_failure_ && list_end == index);
    position.ends_script_by_failing = is_exec(command) || (is_final && !is_forgiven);
    return position;
  }

  void lose_certainty(Certainty at_most = Certainty::Changed) { certainty_ = std::max(certainty_, at_most); }

  // A variable that a script sets in a branch, or to an unknown value, could be anything afterwards.
  void assign(const ShellCommand& command, const Position& position, ProcessState& state) {
    for (const check::ShellWord& assignment : command.assignments) {
      const auto [name, value] = cut(assignment.text, '=');
      set_variable(state.env, name, value.value_or(""));
      if (!position.is_conditional && !is_unexpanded(value.value_or(""))) continue;
      doubtful_variables_.insert(name);
      if (name == "PATH" || name.starts_with("PYTHON")) lose_certainty();
      if (name == "LD_LIBRARY_PATH") state.has_unknown_library_path = true;
    }
  }

  bool uses_doubtful_variable(const ShellCommand& command) const {
    for (const check::ShellWord& word : command.words) {
      for (const std::string& name : doubtful_variables_) {
        if (word.written.find("$" + name) != std::string::npos ||
            word.written.find("${" + name) != std::string::npos)
          return true;
      }
    }
    return false;
  }

  void visit(const ShellCommand& command, const Position& position) {
    if (command.words.empty() || command.is_export) {
      assign(command, position, state_);
      if (!command.words.empty() && is_unexpanded(command.words.back().text)) lose_certainty();
      return;
    }

    const std::string& program = command.words.front().text;
    if (is_exec(command)) {
      visit_program(command, position);
    } else if (program == "source" || program == ".") {
      visit_source(command, position);
    } else if (is_shell_builtin(program)) {
      visit_builtin(command, position);
    } else if (!is_harmless_program(program)) {
      visit_program(command, position);
    }

    for (const check::Redirection& redirection : command.redirections) {
      if (redirection.symbol != "<" && !redirection.target.starts_with("/dev/")) lose_certainty();
      if (redirection.target == "/etc/passwd") state_.has_unknown_accounts = true;
    }
  }

  void visit_builtin(const ShellCommand& command, const Position& position) {
    const std::string& name = command.words.front().text;
    const std::string argument = command.words.size() > 1 ? command.words[1].text : "";
    if (name == "cd" && !position.is_conditional && !argument.empty() && !is_unexpanded(argument)) {
      state_.directory = state_.directory.resolve(argument);
    } else if (name == "set" && !command.has_word("--")) {
      if (argument.find('e') != std::string::npos || command.has_word("errexit"))
        stops_at_failure_ = argument.starts_with('-');
    } else if (name == "set" || name == "shift") {
      parameters_.clear();
    } else if (name == "exit") {
      if (!position.is_conditional) has_ended_ = true;
    } else if (name == "cd" || name == "pushd" || name == "eval" || name == "unset" || name == "alias") {
      lose_certainty();
    }
  }

  void visit_source(const ShellCommand& command, const Position& position) {
    const bool is_literal =
        command.words.size() > 1 && !is_unexpanded(command.words[1].text) && !uses_doubtful_variable(command);
    if (is_literal) {
      const RootPath file = state_.directory.resolve(command.words[1].text);
      const bool must_succeed = !position.is_conditional && position.ends_script_by_failing;
      invocations_.push_back({.arguments = {command.words[1].text},
                              .state = state_,
                              .certainty = must_succeed ? certainty_ : Certainty::Optional,
                              .is_sourced = true});

      // The script of a virtual environment only puts the environment's programs first.
      if (!position.is_conditional && file.name() == "activate" &&
          inventory_.find(file / "../../pyvenv.cfg")) {
        set_variable(state_.env, "PATH", file.parent().str() + ":" + state_.variable("PATH"));
        return;
      }
      if (may_set_library_path(inventory_.read_script_at(file).text)) state_.has_unknown_library_path = true;
    }
    has_unknown_functions_ = true;
    lose_certainty();
  }

  void visit_program(const ShellCommand& command, const Position& position) {
    Invocation invocation{
        .arguments = expand_command(command, parameters_), .state = state_, .is_from_shell = true};
    assign(command, position, invocation.state);
    const bool forwards_parameters = stands_for_parameters(command.words.front());
    if (invocation.arguments.empty() && forwards_parameters) return;

    if (!invocation.arguments.empty() && !is_unexpanded(invocation.arguments.front())) {
      // A wrapper runs "$@" in some branch, and the image's command is meant for that branch.
      const bool runs = forwards_parameters ? !invocation.arguments.front().starts_with('-')
                                            : !position.is_conditional && !may_have_ended_;
      const bool is_understood =
          !uses_doubtful_variable(command) && !may_be_function(invocation.arguments.front(), command);
      invocation.certainty =
          runs && position.ends_script_by_failing && is_understood ? certainty_ : Certainty::Optional;
      invocations_.push_back(std::move(invocation));
    }

    // Whatever follows an `exec` runs only if that command has not run.
    if (is_exec(command)) {
      (position.is_conditional ? may_have_ended_ : has_ended_) = true;
      return;
    }
    if (command.program() == "conda" || command.program() == "micromamba")
      state_.has_unknown_library_path = true;
    lose_certainty(repairs_files(command.program()) ? Certainty::Optional : Certainty::Changed);
  }

  bool may_be_function(const std::string& name, const ShellCommand& command) const {
    if (name.find('/') != std::string::npos || is_exec(command)) return false;
    const auto is_defined_with = [&](const char* suffix) {
      return script_.find(name + suffix) != std::string::npos;
    };
    return (has_unknown_functions_ && !is_python_name(name)) || is_defined_with("()") ||
           is_defined_with(" ()") || is_defined_with(" {");
  }

  const Inventory& inventory_;
  const std::string& script_;
  std::vector<ShellCommand> commands_;
  std::vector<Invocation> invocations_;

  // What is known at the current command.
  std::vector<std::string> parameters_;
  ProcessState state_;
  Certainty certainty_;
  std::set<std::string> doubtful_variables_;
  int nesting_ = 0;
  bool stops_at_failure_;
  bool has_unknown_functions_ = false;
  bool may_have_ended_ = false;
  bool has_ended_ = false;
};

}  // namespace

std::vector<Invocation> invocations_in_script(const Inventory& inventory, const std::string& script,
                                              const Invocation& shell, OnFailure on_failure) {
  return ScriptWalk(inventory, script, shell, on_failure).walk();
}

}  // namespace slipway::audit
