// Converts the nodes of yaml-cpp, which resolves aliases, but leaves merge keys and types to its caller.

#include "bake/compose/yaml_syntax.hpp"

#include <fmt/core.h>
#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include <charconv>
#include <cmath>

#include "base/text.hpp"

namespace slipway::bake {
namespace {

// Aliases of aliases can make a tiny file expand without bounds. Real files have a few thousand values.
constexpr size_t kMaxYamlValues = 200000;

// Go writes a floating-point number without an exponent only in this range.
constexpr double kSmallestPlainFloat = 1e-4;
constexpr double kPlainFloatLimit = 1e6;

// Accepts the prefixes 0x, 0o and 0b. A leading 0 means octal too.
std::optional<std::string> canonical_yaml_integer(std::string_view text) {
  const bool is_negative = consume_prefix(text, "-");
  if (!is_negative) consume_prefix(text, "+");

  int base = 10;
  if (consume_prefix(text, "0x") || consume_prefix(text, "0X")) {
    base = 16;
  } else if (consume_prefix(text, "0b")) {
    base = 2;
  } else if (consume_prefix(text, "0o") || text.starts_with('0')) {
    base = 8;
  }

  const std::optional<uint64_t> number = parse_number<uint64_t>(text, base);
  if (!number) return std::nullopt;
  return (is_negative && *number != 0 ? "-" : "") + std::to_string(*number);
}

std::optional<std::string> canonical_yaml_float(const std::string& text) {
  static const RE2 pattern(R"([-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?)");
  if (!RE2::FullMatch(text, pattern)) return std::nullopt;

  const double number = std::strtod(text.c_str(), nullptr);
  if (!std::isfinite(number)) return std::nullopt;

  const double size = std::abs(number);
  const bool is_plain = size == 0 || (size >= kSmallestPlainFloat && size < kPlainFloatLimit);
  const std::chars_format format = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  char digits[32];  // enough for the shortest form of any double in these formats
  return std::string(digits, std::to_chars(digits, std::end(digits), number, format).ptr);
}

// Returns nullopt if the text is not a number.
std::optional<std::string> canonical_yaml_number(const std::string& spelling) {
  if (spelling.starts_with('_')) return std::nullopt;

  const std::string text = replace_all(spelling, "_", "");
  if (std::optional<std::string> integer = canonical_yaml_integer(text)) return integer;
  return canonical_yaml_float(text);
}

Value::Type type_of_unquoted_scalar(const std::string& text) {
  for (const char* boolean : {"true", "True", "TRUE", "false", "False", "FALSE"}) {
    if (text == boolean) return Value::Type::Boolean;
  }
  return canonical_yaml_number(text) ? Value::Type::Number : Value::Type::String;
}

class YamlConverter {
 public:
  explicit YamlConverter(const std::shared_ptr<const SourceFile>& file) : file_(file) {}

  Position position_of(const YAML::Mark& mark) const {
    return {.file = file_, .offset = static_cast<size_t>(std::max(mark.pos, 0))};
  }

  Value convert(const YAML::Node& node, const std::string& key, int depth) {
    Value value{.key = key, .tag = node.Tag(), .position = position_of(node.Mark())};
    if (depth > kMaxNesting || ++value_count_ > kMaxYamlValues) {
      throw value.error("the file has too many values, or they are nested too deeply")
          .remedy("check for an alias that refers to the value that holds the alias");
    }

    if (node.IsScalar()) {
      const bool is_unquoted = node.Tag() == "?";
      value.scalar = node.Scalar();
      value.type = is_unquoted ? type_of_unquoted_scalar(value.scalar) : Value::Type::String;
    } else if (node.IsSequence()) {
      value.type = Value::Type::List;
      for (const YAML::Node& item : node) value.children.push_back(convert(item, key, depth + 1));
    } else if (node.IsMap()) {
      value.type = Value::Type::Map;
      add_members(node, depth, value);
    }
    return value;
  }

 private:
  void add_members(const YAML::Node& node, int depth, Value& map) {
    std::vector<Value> merged_maps;
    for (const auto& pair : node) {
      Value member = convert(pair.second, pair.first.Scalar(), depth + 1);
      // A nested block starts on the line below its key, and an alias has the position of its anchor.
      member.position = position_of(pair.first.Mark());

      if (member.key == "<<" && member.is_list()) {
        merged_maps.insert(merged_maps.end(), member.children.begin(), member.children.end());
      } else if (member.key == "<<") {
        merged_maps.push_back(std::move(member));
      } else if (map.member(member.key)) {
        throw member.error("the key " + quote(member.key) + " is repeated")
            .remedy("keep only one of the two");
      } else {
        map.children.push_back(std::move(member));
      }
    }

    // The map's own keys win, and then those of the first merged map.
    for (const Value& merged : merged_maps) {
      for (const Value& member : merged.members()) {
        if (!map.member(member.key)) map.children.push_back(member);
      }
    }
  }

  std::shared_ptr<const SourceFile> file_;
  size_t value_count_ = 0;
};

}  // namespace

std::vector<Value> parse_yaml_file(const std::shared_ptr<const SourceFile>& file) {
  YamlConverter converter(file);
  try {
    std::vector<Value> documents;
    for (const YAML::Node& node : YAML::LoadAll(file->text))
      documents.push_back(converter.convert(node, "", 0));
    return documents;
  } catch (const YAML::Exception& error) {
    throw Error(Fault::Input, "this is not valid YAML: " + printable(error.msg))
        .at(converter.position_of(error.mark).place())
        .remedy("check the quotes, and indent with spaces");
  }
}

std::string compose_scalar_text(const Value& scalar) {
  if (scalar.type == Value::Type::Boolean) return lower(scalar.scalar);
  if (scalar.type == Value::Type::Number) return canonical_yaml_number(scalar.scalar).value();
  return scalar.text();
}

}  // namespace slipway::bake
