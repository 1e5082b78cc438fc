// Splits a template into text and references, and follows each reference.

#include "bake/json/expressions.hpp"

#include <re2/re2.h>

#include "base/text.hpp"

namespace slipway::bake {
namespace {

// Variables that refer to each other can double a string at each level. No real value is nearly this long.
constexpr size_t kMaxTemplateResult = 1 << 20;

// The result takes the place of the string that has the reference, in error messages too.
void move_to_place_of(const Value& user, Value& result) {
  result.position = user.position;
  for (Value& child : result.children) {
    if (result.is_list()) child.key = result.key;
    move_to_place_of(user, child);
  }
}

Value select_part(const Value& whole, const std::string& key, const Value& user) {
  const std::optional<size_t> index = parse_number<size_t>(key);
  if (whole.is_list() && index && *index < whole.children.size()) return whole.children[*index];

  std::vector<std::string> keys;
  for (const Value& member : whole.children) {
    if (!whole.is_map()) break;
    if (member.key == key) return member;
    keys.push_back(member.key);
  }
  throw user.error("the value of " + quote(whole.key) + " has no part " + quote(key))
      .remedy(suggest(key, keys, "give that value this key or index, or change the reference"));
}

// `expression` is the text between "${" and "}".
Value follow_reference(const std::string& expression, const Value& user, const Lookup& lookup) {
  static const RE2 name_pattern(R"(\s*([A-Za-z_][\w-]*))");
  static const RE2 part_pattern(R"re(\.([A-Za-z_][\w-]*)|\[(\d+)\]|\["([^"\\$%]*)"\])re");

  re2::StringPiece rest(expression);
  std::string name;
  RE2::Consume(&rest, name_pattern, &name);

  std::vector<std::string> keys;
  std::string attribute, index, quoted_key;  // the pattern sets one of these, and empties the others
  while (RE2::Consume(&rest, part_pattern, &attribute, &index, &quoted_key)) {
    keys.push_back(attribute + index + quoted_key);
  }

  const bool is_keyword = name == "true" || name == "false" || name == "null";
  const bool names_a_block = name == "target" || name == "group";
  const bool has_more = !trim({rest.data(), rest.size()}).empty();
  if (name.empty() || is_keyword || (names_a_block && !keys.empty()) || has_more) {
    throw NeedsBuildx("the expression " + quote("${" + expression + "}"), user.position.place());
  }

  Value value = lookup(name, user);
  value.key = name;
  for (const std::string& key : keys) value = select_part(value, key, user);
  return value;
}

Value evaluate_template(const Value& source, const Lookup& lookup) {
  std::string result;
  std::string_view rest = source.scalar;
  while (!rest.empty()) {
    if (rest.starts_with("%{") || rest.starts_with("$$${") || rest.starts_with("%%%{")) {
      throw NeedsBuildx("the template " + quote(source.scalar), source.position.place());
    }
    if (rest.starts_with("$${") || rest.starts_with("%%{")) {
      result += rest.substr(1, 2);
      rest.remove_prefix(3);
      continue;
    }
    if (!consume_prefix(rest, "${")) {
      result += rest.front();
      rest.remove_prefix(1);
      continue;
    }

    const size_t end = rest.find('}');
    if (end == std::string_view::npos) {
      throw source.error("a \"${\" has no closing \"}\"")
          .remedy("add the brace, or write $${ for the text ${");
    }
    const std::string expression(rest.substr(0, end));
    rest.remove_prefix(end + 1);
    Value value = follow_reference(expression, source, lookup);

    if (source.scalar == "${" + expression + "}") {
      value.key = source.key;
      move_to_place_of(source, value);
      return value;
    }
    if (value.is_null() || value.is_list() || value.is_map()) {
      throw source.error(quote(expression) + " is null, a list or a map, so it cannot be a part of a string")
          .remedy("give it a string as its value");
    }
    result += value.scalar;
    if (result.size() > kMaxTemplateResult) {
      throw source.error("this string grows too long").remedy("check the variables that it refers to");
    }
  }
  return source.with_text(result);
}

}  // namespace

NeedsBuildx::NeedsBuildx(const std::string& what, const SourceLocation& place)
    : Error(Fault::Input, what + " needs docker buildx") {
  locate(place);
}

Value evaluate(const Value& value, const Lookup& lookup) {
  if (value.type == Value::Type::String) return evaluate_template(value, lookup);

  Value result{.type = value.type, .key = value.key, .scalar = value.scalar, .position = value.position};
  if (value.type == Value::Type::Number) {
    const std::optional<std::string> number = canonical_decimal(value.scalar);
    if (!number) throw NeedsBuildx("the number " + value.scalar, value.position.place());
    result.scalar = *number;
  }
  for (const Value& child : value.children) {
    Value& evaluated = result.children.emplace_back(evaluate(child, lookup));
    if (value.is_map()) evaluated.key = evaluate_template(child.with_text(child.key), lookup).text();
  }
  return result;
}

std::optional<std::string> canonical_decimal(std::string_view text) {
  static const RE2 pattern(R"((-?)0*(\d+)(?:\.(\d*?)0*)?)");
  std::string sign, whole, fraction;
  if (!RE2::FullMatch(std::string(text), pattern, &sign, &whole, &fraction)) return std::nullopt;
  if (fraction.empty()) return sign + whole;
  return sign + whole + "." + fraction;
}

}  // namespace slipway::bake
