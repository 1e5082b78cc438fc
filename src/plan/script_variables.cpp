// Scans a shell script for the variables that it reads but never sets, and so expects in its environment.

#include "plan/script_variables.hpp"

#include "base/text.hpp"
#include "dockerfile/lines.hpp"

namespace slipway::plan {
namespace {

constexpr std::string_view kNameCharacters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

// Whether `following_text`, the text after `name`, gives the variable a new value.
// NAME=$NAME only passes the current value on to a program, so it does not count.
bool is_assignment_to(std::string_view name, std::string_view following_text) {
  if (!consume_prefix(following_text, "=")) return false;
  consume_prefix(following_text, "\"");
  const bool starts_with_variable =
      consume_prefix(following_text, "${") || consume_prefix(following_text, "$");
  return !starts_with_variable || dockerfile::take_while(following_text, kNameCharacters) != name;
}

}  // namespace

std::set<std::string> variables_needed_by(std::string_view script) {
  std::set<std::string> read_names;
  std::set<std::string> assigned_names;
  std::string_view previous_name;
  while (true) {
    std::string_view punctuation = dockerfile::take_until(script, kNameCharacters);
    const std::string_view name = dockerfile::take_while(script, kNameCharacters);
    if (name.empty()) break;

    if (punctuation.ends_with("${")) punctuation.remove_suffix(1);
    if (punctuation.ends_with('$')) {
      const bool is_escaped = punctuation.ends_with("\\$");
      if (!is_escaped) read_names.emplace(name);
    } else if (previous_name == "for" || previous_name == "read" || is_assignment_to(name, script)) {
      assigned_names.emplace(name);
    }
    previous_name = name;
  }

  for (const std::string& name : assigned_names) read_names.erase(name);
  return read_names;
}

}  // namespace slipway::plan
