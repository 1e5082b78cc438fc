#include "base/toml.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "base/files.hpp"
#include "base/text.hpp"

namespace slipway {

class TomlParser {
 public:
  TomlParser(std::string_view text, const fs::path& file) : text_(text) {
    consume_prefix(text_, "\xEF\xBB\xBF");
    source_->file = file;
    source_->lines = split(text_, '\n');
  }

  TomlValue parse() const {
    if (text_.starts_with("\xFF\xFE") || text_.starts_with("\xFE\xFF") ||
        text_.substr(0, 2).find('\0') != std::string::npos)
      throw Error(Fault::Input, "the file is saved as UTF-16")
          .at(source_->place({0, 0}))
          .remedy("save it as UTF-8, which TOML requires");
    refuse_deep_keys();
    try {
      return convert(toml::parse(text_), "the file", 0);
    } catch (const toml::parse_error& error) {
      throw Error(Fault::Input, "invalid TOML: " + std::string(error.description()))
          .at(source_->place(start(error.source())))
          .remedy("write a setting as name = \"text\", under a [table] line if it belongs to one");
    }
  }

 private:
  static constexpr int kDeepest = 32;
  static constexpr ptrdiff_t kMostDots = 1000;

  static TomlValue::Position start(const toml::source_region& region) {
    return {region.begin.line, region.begin.column};
  }

  // toml++ recurses once for each part of a dotted key, without a limit.
  void refuse_deep_keys() const {
    for (size_t i = 0; i < source_->lines.size(); ++i) {
      if (std::ranges::count(source_->lines[i], '.') <= kMostDots) continue;
      throw Error(Fault::Input, fmt::format("the line has more than {} dots", kMostDots))
          .at(source_->place({i + 1, 0}))
          .remedy("break it into several lines");
    }
  }

  TomlValue convert(const toml::node& node, const std::string& name, int depth) const {
    TomlValue value;
    value.source_ = source_;
    value.name_ = name;
    value.position_ = start(node.source());
    if (depth > kDeepest) throw value.error("tables and lists are nested too deeply");
    if (const auto* text = node.as_string()) {
      value.kind_ = TomlValue::Kind::Text;
      value.text_ = text->get();
    } else if (const auto* integer = node.as_integer()) {
      value.kind_ = TomlValue::Kind::Integer;
      value.number_ = integer->get();
    } else if (const auto* boolean = node.as_boolean()) {
      value.kind_ = TomlValue::Kind::Boolean;
      value.number_ = boolean->get() ? 1 : 0;
    } else if (const auto* list = node.as_array()) {
      value.kind_ = TomlValue::Kind::List;
      for (const auto& item : *list)
        value.children_.push_back(convert(item, "an item of " + name, depth + 1));
    } else if (const auto* table = node.as_table()) {
      value.kind_ = TomlValue::Kind::Table;
      value.children_ = convert_members(*table, depth == 0 ? "" : name + ".", depth + 1);
    } else if (node.is_floating_point()) {
      value.kind_ = TomlValue::Kind::Fraction;
    } else {
      std::ostringstream date;
      node.visit([&](const auto& typed) { date << typed; });
      value.text_ = date.str();
    }
    if (node.is_number() || node.is_boolean()) {
      const Place place = value.place();
      const std::string rest =
          place.text.substr(std::min<size_t>(place.text.size(), std::max(1, place.column) - 1));
      value.text_ = rest.substr(0, rest.find_first_of(" \t,]}#"));
    }
    return value;
  }

  std::vector<TomlValue> convert_members(const toml::table& table, const std::string& prefix,
                                         int depth) const {
    std::vector<TomlValue> members;
    for (const auto& [key, node] : table) {
      TomlValue& member = members.emplace_back(convert(node, prefix + printable(key.str()), depth));
      member.key_ = key.str();
      member.key_position_ = start(key.source());
    }
    std::ranges::sort(members, {}, &TomlValue::key_position_);
    return members;
  }

  std::string_view text_;
  std::shared_ptr<TomlValue::Source> source_ = std::make_shared<TomlValue::Source>();
};

Place TomlValue::Source::place(Position position) const {
  Place result{.file = file.string(), .line = static_cast<int>(position.line)};
  if (position.line == 0 || position.line > lines.size()) return result;
  result.text = lines[position.line - 1];
  if (result.text.ends_with('\r')) result.text.pop_back();
  size_t bytes = 0;
  for (size_t column = 1; column < position.column && bytes < result.text.size(); ++column) {
    ++bytes;
    while (bytes < result.text.size() && (result.text[bytes] & 0xC0) == 0x80) ++bytes;
  }
  result.column = position.column == 0 ? 0 : static_cast<int>(bytes) + 1;
  return result;
}

TomlValue TomlValue::read(const fs::path& file) { return parse(read_file(file, 32 * kMiB), file); }

TomlValue TomlValue::parse(std::string_view text, const fs::path& file) {
  return TomlParser(text, file).parse();
}

void TomlValue::expect(Kind kind, std::string_view example) const {
  if (kind_ == kind) return;
  const auto describe = [](Kind described) {
    switch (described) {
      case Kind::Text: return "a string";
      case Kind::Integer: return "an integer";
      case Kind::Boolean: return "a boolean";
      case Kind::List: return "a list";
      case Kind::Table: return "a table";
      case Kind::Fraction: return "a fraction";
      default: return "a date or time";
    }
  };
  throw error(fmt::format("{} must be {}, not {}", name_, describe(kind), describe(kind_)))
      .remedy(fmt::format("write it as {}", example));
}

const std::string& TomlValue::text() const {
  expect(Kind::Text, "\"text\", in quotes");
  if (text_.find('\0') != std::string::npos)
    throw error(name_ + " holds a null character").remedy("remove it");
  return text_;
}

const std::string& TomlValue::date_or_text() const { return kind_ == Kind::Other ? text_ : text(); }

const std::string& TomlValue::word() const {
  return kind_ == Kind::Integer || kind_ == Kind::Fraction || kind_ == Kind::Boolean ? text_ : text();
}

int64_t TomlValue::integer() const {
  expect(Kind::Integer, "a whole number, without quotes");
  return number_;
}

bool TomlValue::boolean() const {
  expect(Kind::Boolean, "true or false, without quotes");
  return number_ != 0;
}

fs::path TomlValue::path() const {
  if (text().empty()) throw error(name_ + " is empty").remedy("write the path of a file");
  return source_->file.parent_path() / text();
}

const std::vector<TomlValue>& TomlValue::items() const {
  expect(Kind::List, R"(["one", "two"], in brackets)");
  return children_;
}

const std::vector<TomlValue>& TomlValue::members() const {
  expect(Kind::Table, "a [table] line with its keys below it");
  return children_;
}

const TomlValue* TomlValue::find(std::string_view key) const {
  const auto found = std::ranges::find(members(), key, &TomlValue::key_);
  return found == children_.end() ? nullptr : &*found;
}

void TomlValue::allow(const std::vector<std::string>& keys) const {
  for (const auto& member : members()) {
    if (std::ranges::find(keys, member.key_) != keys.end()) continue;
    throw member.key_error("unknown key " + quote(member.name_))
        .remedy(suggest(member.key_, keys, "the keys here are " + join(keys, ", ")));
  }
}

void TomlValue::expect_schema(int64_t version) const {
  const TomlValue* schema = find("schema");
  if (schema == nullptr || schema->integer() == version) return;
  throw schema->error(fmt::format("this Slipway does not read schema {}", schema->integer()))
      .remedy(fmt::format("write schema = {}, or use a newer Slipway", version))
      .kind(ErrorKind::NewerFormat);
}

Error TomlValue::error(std::string cause) const {
  return Error(Fault::Input, std::move(cause)).at(source_->place(position_));
}

Error TomlValue::key_error(std::string cause) const {
  return Error(Fault::Input, std::move(cause)).at(source_->place(key_position_));
}

}  // namespace slipway
