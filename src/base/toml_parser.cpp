// Parses a TOML file with the toml++ library, and copies the result into a tree of TomlValue, Slipway's own
// type for a value with its source location. TomlValue is declared in base/toml.hpp.
//
// The copy keeps toml++ out of all other source files. It also records two things that toml++ does not keep:
// the order of a table's members, and the spelling of a number.

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "base/toml.hpp"

namespace slipway {

class TomlParser {
 public:
  TomlParser(std::string_view text, const fs::path& file) : text_(text) {
    source_->file = file;
    source_->lines = split(text_, '\n');
  }

  TomlValue parse() const {
    reject_deeply_dotted_keys();
    try {
      return convert(toml::parse(text_), "the file", 0);
    } catch (const toml::parse_error& error) {
      throw Error(Fault::Input, "invalid TOML: " + std::string(error.description()))
          .at(source_->place(start_of(error.source())))
          .remedy("write a setting as name = \"text\", under a [table] line if it belongs to a table");
    }
  }

 private:
  using Type = TomlValue::Type;

  // Both limits keep recursion from overflowing the call stack. Real files stay far below them.
  static constexpr int kMaxDepth = 32;
  static constexpr ptrdiff_t kMaxDotsPerLine = 1000;

  static TomlValue::Position start_of(const toml::source_region& region) {
    return {.line = region.begin.line, .column = region.begin.column};
  }

  // toml++ recurses once for each part of a dotted key, and has no limit of its own.
  void reject_deeply_dotted_keys() const {
    for (size_t i = 0; i < source_->lines.size(); ++i) {
      if (std::ranges::count(source_->lines[i], '.') <= kMaxDotsPerLine) continue;
      throw Error(Fault::Input, fmt::format("the line has more than {} dots", kMaxDotsPerLine))
          .at(source_->place({.line = i + 1}))
          .remedy("break the line into several lines");
    }
  }

  // Reads a number or a boolean from the file as it is written.
  static std::string spelling_of(const TomlValue& value) {
    const SourceLocation place = value.place();
    const size_t start = std::min<size_t>(place.text.size(), std::max(1, place.column) - 1);
    const size_t end = place.text.find_first_of(" \t,]}#", start);
    return place.text.substr(start, end - start);
  }

  static std::string format_date_time(const toml::node& node) {
    std::ostringstream text;
    node.visit([&](const auto& typed_node) { text << typed_node; });
    return text.str();
  }

  TomlValue convert(const toml::node& node, const std::string& name, int depth) const {
    TomlValue value;
    value.source_ = source_;
    value.name_ = name;
    value.position_ = start_of(node.source());
    if (depth > kMaxDepth) throw value.error("tables and lists are nested too deeply");

    if (const auto* string = node.as_string()) {
      value.type_ = Type::String;
      value.text_ = string->get();
    } else if (const auto* integer = node.as_integer()) {
      value.type_ = Type::Integer;
      value.number_ = integer->get();
      value.text_ = spelling_of(value);
    } else if (const auto* boolean = node.as_boolean()) {
      value.type_ = Type::Boolean;
      value.number_ = boolean->get() ? 1 : 0;
      value.text_ = spelling_of(value);
    } else if (node.is_floating_point()) {
      value.type_ = Type::Float;
      value.text_ = spelling_of(value);
    } else if (const auto* array = node.as_array()) {
      value.type_ = Type::Array;
      value.children_ = convert_items(*array, "an item of " + name, depth + 1);
    } else if (const auto* table = node.as_table()) {
      const std::string name_prefix = depth == 0 ? "" : name + ".";
      value.type_ = Type::Table;
      value.children_ = convert_members(*table, name_prefix, depth + 1);
    } else {
      value.type_ = Type::DateTime;
      value.text_ = format_date_time(node);
    }
    return value;
  }

  std::vector<TomlValue> convert_items(const toml::array& array, const std::string& name, int depth) const {
    std::vector<TomlValue> items;
    for (const toml::node& item : array) items.push_back(convert(item, name, depth));
    return items;
  }

  std::vector<TomlValue> convert_members(const toml::table& table, const std::string& name_prefix,
                                         int depth) const {
    std::vector<TomlValue> members;
    for (const auto& [key, node] : table) {
      TomlValue member = convert(node, name_prefix + printable(key.str()), depth);
      member.key_ = key.str();
      member.key_position_ = start_of(key.source());
      members.push_back(std::move(member));
    }
    // toml++ sorts the members by key. Restore the order of the file.
    std::ranges::sort(members, {}, &TomlValue::key_position_);
    return members;
  }

  std::string_view text_;
  std::shared_ptr<TomlValue::Source> source_ = std::make_shared<TomlValue::Source>();
};

TomlValue TomlValue::read(const fs::path& file) {
  constexpr size_t kMaxFileSize = 32 * kMiB;
  return parse(read_file(file, kMaxFileSize), file);
}

TomlValue TomlValue::parse(std::string_view text, const fs::path& file) {
  const std::optional<std::string_view> utf8 = as_utf8(text);
  if (!utf8) {
    throw Error(Fault::Input, "the file is saved as UTF-16")
        .at({.file = file.string()})
        .remedy("save the file as UTF-8, which TOML requires");
  }
  return TomlParser(*utf8, file).parse();
}

}  // namespace slipway
