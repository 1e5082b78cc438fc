// Expands Compose's variables, and parses .env files, whose lines are:
//
//   [export] NAME=text # comment     NAME="text with \n and $OTHER"     NAME='literal text'

#include "bake/compose/interpolation.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.hpp"

namespace slipway::bake {
namespace {

class Interpolator {
 public:
  Interpolator(const Position& position, const Environment& environment, std::vector<Warning>& warnings)
      : position_(position), environment_(environment), warnings_(warnings) {}

  std::string expand(std::string_view text, int depth) {
    if (depth > kMaxNesting) throw malformed(text);

    std::string result;
    while (!text.empty()) {
      if (consume_prefix(text, "$$")) {
        result += '$';
      } else if (consume_prefix(text, "${")) {
        result += expand_braces(take_until_closing_brace(text), depth);
      } else if (consume_prefix(text, "$")) {
        const std::string name = take_name(text);
        result += name.empty() ? "$" : value_or_warning(name);
      } else {
        result += text.front();
        text.remove_prefix(1);
      }
    }
    return result;
  }

 private:
  Error malformed(std::string_view text) const {
    return Error(Fault::Input, "the variable reference " + quote("${" + std::string(text)) + " is malformed")
        .at(position_.place())
        .remedy("write ${NAME} or ${NAME:-DEFAULT}, or $$ for a dollar sign");
  }

  static std::string take_name(std::string_view& text) {
    static const RE2 pattern(R"(([A-Za-z_]\w*))");
    re2::StringPiece rest(text.data(), text.size());
    std::string name;
    RE2::Consume(&rest, pattern, &name);
    text.remove_prefix(name.size());
    return name;
  }

  std::string_view take_until_closing_brace(std::string_view& text) const {
    int open_braces = 1;
    for (size_t i = 0; i < text.size(); ++i) {
      if (text[i] == '{') ++open_braces;
      if (text[i] == '}') --open_braces;
      if (open_braces > 0) continue;

      const std::string_view inside = text.substr(0, i);
      text.remove_prefix(i + 1);
      return inside;
    }
    throw malformed(text);
  }

  std::string expand_braces(std::string_view inside, int depth) {
    std::string_view rest = inside;
    const std::string name = take_name(rest);
    if (name.empty()) throw malformed(std::string(inside) + "}");
    if (rest.empty()) return value_or_warning(name);

    const bool empty_means_unset = consume_prefix(rest, ":");
    const auto variable = environment_.find(name);
    const bool is_set = variable != environment_.end() && !(empty_means_unset && variable->second.empty());

    if (consume_prefix(rest, "-")) return is_set ? variable->second : expand(rest, depth + 1);
    if (consume_prefix(rest, "+")) return is_set ? expand(rest, depth + 1) : "";
    if (!consume_prefix(rest, "?")) throw malformed(std::string(inside) + "}");
    if (is_set) return variable->second;

    std::string cause = "the required variable " + name + " has no value";
    if (!rest.empty()) cause += ": " + printable(expand(rest, depth + 1));
    throw Error(Fault::Input, cause).at(position_.place()).remedy("set it in the environment, or in .env");
  }

  std::string value_or_warning(const std::string& name) {
    if (environment_.contains(name)) return environment_.at(name);

    const std::string message = "the variable " + name + " is not set, so it stands for an empty string";
    if (std::ranges::count(warnings_, message, &Warning::message) == 0) {
      warnings_.push_back(
          {.message = message,
           .place = position_.place(),
           .remedy = "set it in the environment or in .env, or write ${" + name + ":-DEFAULT}"});
    }
    return "";
  }

  const Position& position_;
  const Environment& environment_;
  std::vector<Warning>& warnings_;
};

// Resolves the backslashes of a value in double quotes. The result is yet to be interpolated.
std::string unescape_env_value(const std::string& text) {
  const std::map<char, std::string> escapes{{'a', "\a"}, {'b', "\b"}, {'f', "\f"}, {'n', "\n"},  {'r', "\r"},
                                            {'t', "\t"}, {'v', "\v"}, {'"', "\""}, {'\\', "\\"}, {'$', "$$"}};
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool is_escape = text[i] == '\\' && i + 1 < text.size() && escapes.contains(text[i + 1]);
    if (is_escape) {
      result += escapes.at(text[++i]);
    } else {
      result += text[i];
    }
  }
  return result;
}

// Takes the value after "NAME=", and returns a text that is yet to be interpolated.
// Returns nullopt if a quote is not closed.
std::optional<std::string> take_env_value(re2::StringPiece& rest) {
  static const RE2 single_quoted(R"((?s)'((?:\\.|[^'\\])*)')", RE2::Latin1);
  static const RE2 double_quoted(R"re((?s)"((?:\\.|[^"\\])*)")re", RE2::Latin1);
  static const RE2 unquoted(R"(([^\n]*))", RE2::Latin1);

  std::string text;
  if (RE2::Consume(&rest, single_quoted, &text)) return replace_all(replace_all(text, "\\'", "'"), "$", "$$");
  if (RE2::Consume(&rest, double_quoted, &text)) return unescape_env_value(text);

  RE2::Consume(&rest, unquoted, &text);
  if (text.starts_with('\'') || text.starts_with('"')) return std::nullopt;
  return std::string(trim(text.substr(0, text.find(" #"))));
}

}  // namespace

std::string interpolate(std::string_view text, const Position& position, const Environment& environment,
                        std::vector<Warning>& warnings) {
  return Interpolator(position, environment, warnings).expand(text, 0);
}

void interpolate_strings(Value& value, const Environment& environment, std::vector<Warning>& warnings) {
  if (value.type == Value::Type::String) {
    value.scalar = interpolate(value.scalar, value.position, environment, warnings);
  }
  for (Value& child : value.children) interpolate_strings(child, environment, warnings);
}

Environment read_env_file(const std::string& path, const Environment& environment) {
  static const RE2 blank_and_comments(R"((?:\s|#[^\n]*)*)", RE2::Latin1);
  static const RE2 assignment(R"((?:export[ \t]+)?([\w.\[\]-]+)[ \t]*(?:([=:])[ \t]*|\n|$))", RE2::Latin1);

  const std::shared_ptr<const SourceFile> file = read_source_file(path);
  Environment variables;
  Environment visible = environment;
  std::vector<Warning> ignored_warnings;

  re2::StringPiece rest(file->text);
  while (RE2::Consume(&rest, blank_and_comments) && !rest.empty()) {
    const Position position{.file = file, .offset = file->text.size() - rest.size()};
    // Such a file often holds passwords, so an error does not show the line.
    const SourceLocation place{.file = file->name, .line = position.place().line};

    std::string name, separator;
    std::optional<std::string> value;
    if (RE2::Consume(&rest, assignment, &name, &separator)) {
      if (separator.empty()) continue;  // a lone name only passes on the environment's value
      value = take_env_value(rest);
    }
    if (!value) {
      throw Error(Fault::Input, "this line is not an assignment")
          .at(place)
          .remedy("write NAME=VALUE, and close each quote");
    }

    try {
      variables[name] = interpolate(*value, position, visible, ignored_warnings);
    } catch (const Error&) {
      throw Error(Fault::Input,
                  "the value of " + name + " refers to a variable that is malformed, or required but unset")
          .at(place)
          .remedy("put the value in single quotes if its dollar signs are text");
    }
    if (!environment.contains(name)) visible[name] = variables[name];
  }
  return variables;
}

}  // namespace slipway::bake
