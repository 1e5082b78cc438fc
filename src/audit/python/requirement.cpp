// Parses Python requirements, and evaluates their environment markers (PEP 508).
//
// Markers are evaluated by recursive descent, with this grammar:
//
//   or_expression    and_expression ("or" and_expression)*
//   and_expression   term ("and" term)*
//   term             "(" or_expression ")" | comparison
//   comparison       operand ("in" | "not in" | "==" | "<=" | ...) operand
//   operand          a quoted string, or a variable's name
//
// Operands are compared as versions if both are versions, and otherwise as names.

#include "audit/python/requirement.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "audit/python/version.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

// Keeps a crafted marker from overflowing the stack. A marker with deeper parentheses is malformed.
constexpr int kMaxMarkerDepth = 32;

class MarkerEvaluator {
 public:
  MarkerEvaluator(std::string_view marker, const MarkerVariables& variables)
      : input_(marker), variables_(variables) {}

  std::optional<bool> evaluate() {
    const bool result = or_expression(0);
    if (failed_ || !trim(input_).empty()) return std::nullopt;
    return result;
  }

 private:
  // Skips white space, and then `token` if the input continues with it.
  bool consume(std::string_view token) {
    input_ = trim(input_);
    return consume_prefix(input_, token);
  }

  std::string consume_characters(std::string_view allowed) {
    std::string text(input_.substr(0, input_.find_first_not_of(allowed)));
    input_.remove_prefix(text.size());
    return text;
  }

  // "or" and "and" do not short-circuit, because their right side must be parsed in any case.
  bool or_expression(int depth) {
    bool result = and_expression(depth);
    while (!failed_ && consume("or")) {
      if (and_expression(depth)) result = true;
    }
    return result;
  }

  bool and_expression(int depth) {
    bool result = term(depth);
    while (!failed_ && consume("and")) {
      if (!term(depth)) result = false;
    }
    return result;
  }

  bool term(int depth) {
    if (depth >= kMaxMarkerDepth || !consume("(")) return comparison();
    const bool result = or_expression(depth + 1);
    if (!consume(")")) failed_ = true;
    return result;
  }

  bool comparison() {
    const std::string left = operand();
    const bool is_negated = consume("not");
    if (consume("in")) {
      const bool is_substring = operand().find(left) != std::string::npos;
      return is_substring != is_negated;
    }

    const std::string comparison_operator = consume_characters(kVersionOperatorCharacters);
    const std::string right = operand();
    const std::optional<bool> version_result = satisfies_clause(left, comparison_operator + right);
    if (version_result.has_value()) return version_result.value();

    // Extras must be compared as normalized names. The same comparison serves for all other strings.
    const bool is_equal = normalize_python_name(left) == normalize_python_name(right);
    if (comparison_operator == "==") return is_equal;
    if (comparison_operator != "!=") failed_ = true;
    return !is_equal;
  }

  std::string operand() {
    if (consume("\"")) return string_until('"');
    if (consume("'")) return string_until('\'');

    const auto variable = variables_.find(consume_characters("abcdefghijklmnopqrstuvwxyz_"));
    if (variable != variables_.end()) return variable->second;
    failed_ = true;
    return "";
  }

  // A string with no closing quote runs to the end of the input.
  std::string string_until(char closing_quote) {
    std::string text = cut(input_, closing_quote).before;
    input_.remove_prefix(std::min(input_.size(), text.size() + 1));
    return text;
  }

  std::string_view input_;  // the part of the marker that has not been parsed yet
  const MarkerVariables& variables_;
  bool failed_ = false;
};

}  // namespace

Requirement Requirement::parse(std::string_view text) {
  static const RE2 pattern(R"(\s*([\w.-]*)\s*)"                    // name
                           R"((?:\[([^\]]*)\])?\s*)"               // [extras]
                           R"((?:@\s*\S+\s*|\(?([^;()]*)\)?\s*))"  // @ URL, specifier or (specifier)
                           R"((?:;(.*))?)");                       // ; marker
  std::string name;
  std::string extras;
  std::string specifier;
  std::string marker;
  if (!RE2::FullMatch(std::string(text), pattern, &name, &extras, &specifier, &marker)) return {};

  Requirement requirement{.name = normalize_python_name(name),
                          .specifier = replace_all(specifier, " ", ""),
                          .marker = std::move(marker)};
  for (const std::string& extra : split(extras, ',')) {
    requirement.extras.push_back(normalize_python_name(trim(extra)));
  }
  return requirement;
}

std::optional<bool> evaluate_marker(std::string_view marker, const MarkerVariables& variables) {
  if (trim(marker).empty()) return true;
  return MarkerEvaluator(marker, variables).evaluate();
}

}  // namespace slipway::audit
