#include "plan/scope.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "plan/arguments.hpp"

namespace slipway::plan {
namespace {

using dockerfile::Expander;
using dockerfile::Use;

constexpr size_t kBytesPerVariable = 160;

struct ScriptNames {
  std::set<std::string> read;
  std::set<std::string> written;  // assigned, or named by `for` or `read`
};

ScriptNames names_of_script(std::string_view script) {
  constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
  ScriptNames names;
  std::string_view previous;
  for (size_t at = 0; (at = script.find_first_of(kLetters, at)) != std::string_view::npos;) {
    const std::string_view name = script.substr(at, script.find_first_not_of(kLetters, at) - at);
    std::string_view before = script.substr(0, at);
    at += name.size();
    if (before.ends_with("${")) before.remove_suffix(1);
    if (before.ends_with('$')) {
      if (!before.ends_with("\\$")) names.read.emplace(name);
    } else if (previous == "for" || previous == "read") {
      names.written.emplace(name);
    } else if (script.substr(at).starts_with('=')) {
      // NAME=$NAME passes a value on, and gives none.
      std::string_view value = script.substr(at + 1);
      consume_prefix(value, "\"");
      const bool reads = consume_prefix(value, "${") || consume_prefix(value, "$");
      if (!reads || value.substr(0, value.find_first_not_of(kLetters)) != name) names.written.emplace(name);
    }
    previous = name;
  }
  return names;
}

// "$NAME" or "${NAME", as the instruction has it.
std::string spelling(const dockerfile::Written& written, const std::string& name) {
  return (written.text.find("${" + name) != std::string::npos ? "${" : "$") + name;
}

std::vector<std::string> in_order(std::map<size_t, std::string> entries) {
  std::vector<std::string> list;
  list.reserve(entries.size());
  for (auto& entry : entries) list.push_back(std::move(entry.second));
  return list;
}

}  // namespace

Scope::Scope(Planning& planning) : planning_(&planning) {
  for (auto& [name, value] : predefined_arguments(planning.file, planning.options))
    set(name, std::move(value));
}

void Scope::within(const dockerfile::Written& written, const std::function<void()>& work) {
  written_ = &written;
  guessed_ = false;
  try {
    work();
  } catch (Error& error) {
    error.locate(written.place);
    if (planning_->purpose == Purpose::Build || !guessed_ || planning_->budget.exhausted()) throw;
    planning_->findings.add(
        {fmt::format("{}, unless an argument or the base image sets what it reads", error.what()),
         error.place(), error.remedy(), "NeedsValue"});
  }
}

void Scope::expand(std::string_view text, const std::function<void(const Expander&)>& work) {
  try {
    work(Expander(*this, planning_->file.escape, planning_->budget));
  } catch (Error& error) {
    if (dynamic_cast<dockerfile::MissingValue*>(&error) == nullptr) guessed_ = false;
    error.locate(written_->place_of(text));
    throw;
  }
}

std::string Scope::word(std::string_view text) {
  std::string result;
  expand(text, [&](const Expander& expander) { result = expander.word(text); });
  return result;
}

std::vector<std::string> Scope::words(std::string_view text) {
  std::vector<std::string> result;
  expand(text, [&](const Expander& expander) { result = expander.words(text); });
  planning_->budget.spend(result.size() * sizeof(std::string));
  return result;
}

std::string Scope::document(std::string_view text) {
  std::string result;
  expand({}, [&](const Expander& expander) { result = expander.document(text); });
  return result;
}

const std::string* Scope::find(const std::string& name, Use use) {
  const auto found = variables_.find(name);
  if (found == variables_.end()) {
    guessed_ = true;
    report_unknown(name, use);
    return nullptr;
  }
  const std::optional<std::string>& value = found->second.value;
  const bool blank = !value || value->empty();
  guessed_ = guessed_ || blank || found->second.guessed;
  return value ? &*value : nullptr;
}

void Scope::set(const std::string& name, std::string value) {
  planning_->budget.spend(name.size() + value.size() + kBytesPerVariable);
  Variable& variable = variables_[name];
  variable.value = std::move(value);
  variable.set_at = ++clock_;
  variable.guessed = guessed_;
}

void Scope::inherit(const std::string& name, std::string value) {
  guessed_ = knows(name) ? variables_.at(name).guessed : open_;
  set(name, std::move(value));
}

std::optional<std::string> Scope::declare(const dockerfile::Arg::Declaration& declaration) {
  const std::string& name = declaration.name;
  planning_->budget.spend(name.size() + kBytesPerVariable);
  std::optional<std::string> value;
  if (const auto& given = planning_->options.build_args; given.contains(name)) {
    value = given.at(name);
  } else if (declaration.value) {
    value = word(*declaration.value);
  } else if (globals_ != nullptr && globals_->knows(name)) {
    const Variable& global = globals_->variables_.at(name);
    value = global.value;
    guessed_ = guessed_ || global.guessed;
  }
  Variable& variable = variables_[name];
  if (variable.declared_at == 0) variable.declared_at = ++clock_;
  // These two are meant for a scanner of the image, and BuildKit keeps them from its steps.
  const bool hidden =
      globals_ != nullptr && (name == "BUILDKIT_SBOM_SCAN_CONTEXT" || name == "BUILDKIT_SBOM_SCAN_STAGE");
  if (value && !hidden) set(name, *value);
  return value;
}

void Scope::warn(const std::string& rule, std::string message, std::string remedy, std::string_view word) {
  if (planning_->findings.wants(rule, fmt::format("{} {}", written_->place.line, message))) {
    planning_->findings.add({std::move(message), written_->place_of(word), std::move(remedy), rule});
  }
}

void Scope::report_global(const std::string& rule, const std::string& name) {
  if (!planning_->findings.wants(rule, fmt::format("{} {}", written_->place.line, name))) return;
  warn(rule,
       "the global argument " + quote(name) + " is not declared in this stage, and so has no value here",
       "add \"ARG " + name + "\" below the stage's FROM", spelling(*written_, name));
}

void Scope::report_unknown(const std::string& name, Use use) {
  if (globals_ != nullptr && globals_->knows(name)) return report_global("UndefinedVar", name);
  const std::string rule = globals_ == nullptr ? "UndefinedArgInFrom" : "UndefinedVar";
  if (use == Use::Guarded || open_ || (globals_ == nullptr && written_->keyword != "FROM") ||
      !planning_->findings.wants(rule, fmt::format("{} {}", written_->place.line, name))) {
    return;
  }
  constexpr size_t kMostChoices = 500;
  std::vector<std::string> choices;
  for (auto at = variables_.begin(); at != variables_.end() && choices.size() < kMostChoices; ++at)
    choices.push_back(at->first);
  const std::string remedy = globals_ == nullptr ? "declare it with ARG above the first FROM"
                                                 : "declare it with ARG or ENV before this line";
  warn(rule, "the variable " + quote(name) + " is not defined, and expands to nothing",
       suggest(name, choices, remedy), spelling(*written_, name));
}

std::vector<std::string> Scope::check_script(std::string_view script) {
  const ScriptNames names = names_of_script(script);
  std::vector<std::string> blank;
  for (const std::string& name : names.read) {
    const bool is_blank =
        knows(name) ? variables_.at(name).value.value_or("").empty() : globals_->knows(name);
    if (is_blank && !names.written.contains(name)) blank.push_back(name);
    if (knows(name) || !globals_->knows(name) || names.written.contains(name)) continue;
    if (is_proxy_argument(name) && !planning_->proxies.empty()) continue;
    report_global("UndeclaredGlobalArg", name);
  }
  return blank;
}

std::vector<std::string> Scope::environment() const {
  std::map<size_t, std::string> entries;
  for (const auto& [name, variable] : variables_) {
    if (variable.value) entries[variable.set_at] = name + '=' + *variable.value;
  }
  return in_order(std::move(entries));
}

std::vector<std::string> Scope::arguments() const {
  std::map<size_t, std::string> entries;
  for (const auto& [name, variable] : variables_) {
    if (variable.declared_at != 0) entries[variable.declared_at] = name + '=' + variable.value.value_or("");
  }
  return in_order(std::move(entries));
}

size_t Scope::weight() const {
  size_t bytes = 0;
  for (const auto& [name, variable] : variables_) {
    bytes += name.size() + (variable.value ? variable.value->size() : 0) + kBytesPerVariable;
  }
  return bytes;
}

}  // namespace slipway::plan
