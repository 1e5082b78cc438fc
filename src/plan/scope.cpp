// Tracks the ARG and ENV variables of a Dockerfile stage, expands text with them, and warns
// of undefined names.
//
// An instruction is "uncertain" if it depends on a variable that is unset or empty, or on a base image that
// was not looked up. A real build may supply the missing value, so `slipway check` reports an error in such
// an instruction only as a warning. The "budget" limits the memory that expanding one Dockerfile may use.

#include "plan/scope.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"
#include "plan/arguments.hpp"
#include "plan/image_variables.hpp"
#include "plan/script_variables.hpp"

namespace slipway::plan {
namespace {

using dockerfile::Expander;
using dockerfile::VariableUse;

// The budget's charge for each variable besides its name and value. These bytes cover the map's node.
constexpr size_t kVariableOverhead = 160;

// The text by which an instruction refers to a variable, so that a warning can point there.
std::string reference_to(const std::string& name, const dockerfile::InstructionSource& instruction) {
  std::string with_brace = "${" + name;
  if (instruction.text.find(with_brace) != std::string::npos) return with_brace;
  return "$" + name;
}

std::vector<std::string> values_in_key_order(std::map<size_t, std::string> entries) {
  std::vector<std::string> values;
  values.reserve(entries.size());
  for (auto& [order, value] : entries) values.push_back(std::move(value));
  return values;
}

// These two arguments configure BuildKit's SBOM scanner, and BuildKit hides them from the steps of a stage.
bool is_sbom_scanner_argument(const std::string& name) {
  return name == "BUILDKIT_SBOM_SCAN_CONTEXT" || name == "BUILDKIT_SBOM_SCAN_STAGE";
}

}  // namespace

Scope::Scope(PlanState& state) : state_(&state) {
  for (auto& [name, value] : predefined_arguments(state.file, state.options)) {
    set_variable(name, std::move(value));
  }
}

void Scope::evaluate(const dockerfile::InstructionSource& instruction, const std::function<void()>& work) {
  instruction_ = &instruction;
  instruction_is_uncertain_ = false;
  try {
    work();
  } catch (Error& error) {
    error.locate(instruction.place);
    const bool may_succeed_in_build =
        state_->mode == PlanMode::Check && instruction_is_uncertain_ && !state_->budget.exhausted();
    if (!may_succeed_in_build) throw;

    state_->warnings.add(
        {.message = fmt::format("{}, unless an argument or the base image sets what the instruction reads",
                                error.what()),
         .place = error.place(),
         .remedy = error.remedy(),
         .rule = "NeedsValue"});
  }
}

void Scope::with_expander(std::string_view word, const std::function<void(const Expander&)>& work) {
  try {
    work(Expander(*this, state_->file.escape, state_->budget));
  } catch (Error& error) {
    // No value of any variable can fix a syntax error, so such an error is certain.
    const bool is_missing_value = dynamic_cast<dockerfile::MissingValue*>(&error) != nullptr;
    if (!is_missing_value) instruction_is_uncertain_ = false;
    error.locate(instruction_->place_of(word));
    throw;
  }
}

std::string Scope::expand_word(std::string_view text) {
  std::string word;
  with_expander(text, [&](const Expander& expander) { word = expander.expand_word(text); });
  return word;
}

std::vector<std::string> Scope::expand_words(std::string_view text) {
  std::vector<std::string> words;
  with_expander(text, [&](const Expander& expander) { words = expander.expand_words(text); });
  state_->budget.spend(words.size() * sizeof(std::string));
  return words;
}

std::string Scope::expand_heredoc(std::string_view text) {
  std::string content;
  with_expander("", [&](const Expander& expander) { content = expander.expand_heredoc(text); });
  return content;
}

// The expander calls this function for each variable that the current instruction reads.
const std::string* Scope::find(const std::string& name, VariableUse use) {
  const auto entry = variables_.find(name);
  if (entry == variables_.end()) {
    instruction_is_uncertain_ = true;
    warn_of_undefined_variable(name, use);
    return nullptr;
  }

  const Variable& variable = entry->second;
  const bool is_unset_or_empty = !variable.value || variable.value->empty();
  if (is_unset_or_empty || variable.is_uncertain) instruction_is_uncertain_ = true;
  return variable.value ? &*variable.value : nullptr;
}

void Scope::mark_base_unknown(std::string image) {
  base_is_unknown_ = true;
  unknown_base_name_ = std::move(image);
}

void Scope::note_use_of_working_directory() {
  if (base_is_unknown_) instruction_is_uncertain_ = true;
}

void Scope::set_variable(const std::string& name, std::string value) {
  state_->budget.spend(name.size() + value.size() + kVariableOverhead);
  Variable& variable = variables_[name];
  variable.value = std::move(value);
  variable.assignment_order = ++sequence_number_;
  variable.is_uncertain = instruction_is_uncertain_;
}

void Scope::inherit_variable(const std::string& name, std::string value) {
  // A variable of the parent stage keeps its certainty. The default PATH of an unknown base is only a guess.
  instruction_is_uncertain_ = has_variable(name) ? variables_.at(name).is_uncertain : base_is_unknown_;
  set_variable(name, std::move(value));
}

// The value comes from --build-arg, or else from the default, or else from the global argument of that name.
std::optional<std::string> Scope::value_for_arg(const dockerfile::Arg::Declaration& declaration) {
  const std::string& name = declaration.name;
  const std::map<std::string, std::string>& build_args = state_->options.build_args;
  if (build_args.contains(name)) return build_args.at(name);
  if (declaration.default_value) return expand_word(*declaration.default_value);
  if (!is_global_arg(name)) return std::nullopt;

  const Variable& global = globals_->variables_.at(name);
  if (global.is_uncertain) instruction_is_uncertain_ = true;
  return global.value;
}

std::optional<std::string> Scope::declare_arg(const dockerfile::Arg::Declaration& declaration) {
  const std::string& name = declaration.name;
  state_->budget.spend(name.size() + kVariableOverhead);
  std::optional<std::string> value = value_for_arg(declaration);

  Variable& variable = variables_[name];
  if (variable.declaration_order == 0) variable.declaration_order = ++sequence_number_;

  const bool is_hidden = !is_global_scope() && is_sbom_scanner_argument(name);
  if (value && !is_hidden) set_variable(name, *value);
  return value;
}

std::vector<std::string> Scope::check_script_variables(std::string_view script) {
  std::vector<std::string> names_without_value;
  for (const std::string& name : variables_needed_by(script)) {
    if (has_variable(name)) {
      if (variables_.at(name).value.value_or("").empty()) names_without_value.push_back(name);
    } else if (is_global_arg(name)) {
      names_without_value.push_back(name);
      // A proxy argument reaches every RUN without any declaration.
      const bool is_passed_as_proxy = is_proxy_argument(name) && !state_->proxy_env.empty();
      if (!is_passed_as_proxy) warn_of_undeclared_global("UndeclaredGlobalArg", name);
    }
  }
  return names_without_value;
}

bool Scope::is_global_arg(const std::string& name) const {
  return !is_global_scope() && globals_->has_variable(name);
}

bool Scope::base_probably_sets(const std::string& name) const {
  if (!base_is_unknown_) return false;
  const std::string value = globals_->variables_.at(name).value.value_or("");
  return image_probably_sets(unknown_base_name_, name) ||
         image_probably_records(unknown_base_name_, name, value);
}

bool Scope::is_first_report(const std::string& rule, const std::string& subject) {
  return state_->warnings.is_first_report(rule, fmt::format("{} {}", instruction_->place.line, subject));
}

void Scope::warn(InstructionWarning warning) {
  if (!is_first_report(warning.rule, warning.message)) return;
  state_->warnings.add({.message = std::move(warning.message),
                        .place = instruction_->place_of(warning.word),
                        .remedy = std::move(warning.remedy),
                        .rule = std::move(warning.rule)});
}

void Scope::warn_of_undeclared_global(const std::string& rule, const std::string& name) {
  if (!is_first_report(rule, name) || base_probably_sets(name)) return;
  warn({.rule = rule,
        .message =
            "the global argument " + quote(name) + " is not declared in this stage, and so has no value here",
        .remedy = "add \"ARG " + name + "\" below the stage's FROM",
        .word = reference_to(name, *instruction_)});
}

void Scope::warn_of_undefined_variable(const std::string& name, VariableUse use) {
  if (is_global_arg(name)) {
    warn_of_undeclared_global("UndefinedVar", name);
    return;
  }
  if (use == VariableUse::Guarded || base_is_unknown_) return;
  if (is_global_scope() && instruction_->keyword != "FROM") return;

  std::string rule = "UndefinedVar";
  std::string remedy = "declare the variable with ARG or ENV before this line";
  if (is_global_scope()) {
    rule = "UndefinedArgInFrom";
    remedy = "declare the variable with ARG above the first FROM";
  }
  if (!is_first_report(rule, name)) return;

  // The search for a similar name takes time for each candidate. Names beyond this count are never suggested.
  constexpr size_t kMaxCandidates = 500;
  std::vector<std::string> candidates;
  for (const auto& [candidate, variable] : variables_) {
    if (candidates.size() == kMaxCandidates) break;
    candidates.push_back(candidate);
  }
  warn({.rule = rule,
        .message = "the variable " + quote(name) + " is not defined, and expands to nothing",
        .remedy = suggest(name, candidates, remedy),
        .word = reference_to(name, *instruction_)});
}

std::vector<std::string> Scope::environment() const {
  std::map<size_t, std::string> entries;
  for (const auto& [name, variable] : variables_) {
    if (variable.value) entries[variable.assignment_order] = name + '=' + *variable.value;
  }
  return values_in_key_order(std::move(entries));
}

std::vector<std::string> Scope::declared_args() const {
  std::map<size_t, std::string> entries;
  for (const auto& [name, variable] : variables_) {
    if (variable.declaration_order == 0) continue;
    entries[variable.declaration_order] = name + '=' + variable.value.value_or("");
  }
  return values_in_key_order(std::move(entries));
}

size_t Scope::estimated_size() const {
  size_t bytes = unknown_base_name_.size();
  for (const auto& [name, variable] : variables_) {
    bytes += kVariableOverhead + name.size();
    if (variable.value) bytes += variable.value->size();
  }
  return bytes;
}

}  // namespace slipway::plan
