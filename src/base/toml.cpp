// Reads typed values from a parsed TOML file. A wrong type or an unknown key throws an error that points at
// the line and column in the file.

#include "base/toml.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/unicode.hpp"

namespace slipway {
namespace {

// Converts a column in characters to a column in bytes. Both are counted from 1.
int byte_column(std::string_view line, size_t character_column) {
  std::string_view remaining = line;
  for (size_t column = 1; column < character_column && !remaining.empty(); ++column) {
    take_character(remaining);
  }
  return static_cast<int>(line.size() - remaining.size()) + 1;
}

}  // namespace

SourceLocation TomlValue::Source::place(Position position) const {
  SourceLocation result{.file = file.string(), .line = static_cast<int>(position.line)};
  if (position.line == 0 || position.line > lines.size()) return result;

  result.text = lines[position.line - 1];
  if (result.text.ends_with('\r')) result.text.pop_back();
  if (position.column > 0) result.column = byte_column(result.text, position.column);
  return result;
}

const char* TomlValue::describe(Type type) {
  switch (type) {
    case Type::String: return "a string";
    case Type::Integer: return "an integer";
    case Type::Boolean: return "a boolean";
    case Type::Array: return "a list";
    case Type::Table: return "a table";
    case Type::Float: return "a fraction";
    default: return "a date or time";
  }
}

void TomlValue::expect_type(Type expected, std::string_view syntax) const {
  if (type_ == expected) return;
  throw error(fmt::format("{} must be {}, not {}", name_, describe(expected), describe(type_)))
      .remedy(fmt::format("write it as {}", syntax));
}

const std::string& TomlValue::text() const {
  expect_type(Type::String, "\"text\", in quotes");
  if (text_.find('\0') != std::string::npos) {
    throw error(name_ + " holds a null character").remedy("remove the character");
  }
  return text_;
}

const std::string& TomlValue::word() const {
  if (type_ == Type::Integer || type_ == Type::Float || type_ == Type::Boolean) return text_;
  return text();
}

const std::string& TomlValue::date_or_text() const {
  if (type_ == Type::DateTime) return text_;
  return text();
}

int64_t TomlValue::integer() const {
  expect_type(Type::Integer, "a whole number, without quotes");
  return number_;
}

bool TomlValue::boolean() const {
  expect_type(Type::Boolean, "true or false, without quotes");
  return number_ != 0;
}

fs::path TomlValue::path() const {
  if (text().empty()) throw error(name_ + " is empty").remedy("write the path of a file");
  return source_->file.parent_path() / text();
}

const std::vector<TomlValue>& TomlValue::items() const {
  expect_type(Type::Array, R"(["one", "two"], in brackets)");
  return children_;
}

const std::vector<TomlValue>& TomlValue::members() const {
  expect_type(Type::Table, "a [table] line with its keys below it");
  return children_;
}

const TomlValue* TomlValue::find(std::string_view key) const {
  for (const TomlValue& member : members()) {
    if (member.key_ == key) return &member;
  }
  return nullptr;
}

void TomlValue::allow(const std::vector<std::string>& keys) const {
  for (const TomlValue& member : members()) {
    const bool is_allowed = std::ranges::find(keys, member.key_) != keys.end();
    if (is_allowed) continue;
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

void TomlValue::set(TomlValue member) {
  const auto old_member = std::ranges::find(children_, member.key_, &TomlValue::key_);
  if (old_member == children_.end()) {
    children_.push_back(std::move(member));
  } else {
    *old_member = std::move(member);
  }
}

void TomlValue::erase(std::string_view key) {
  std::erase_if(children_, [&](const TomlValue& member) { return member.key_ == key; });
}

Error TomlValue::error(std::string cause) const { return Error(Fault::Input, std::move(cause)).at(place()); }

Error TomlValue::key_error(std::string cause) const {
  return Error(Fault::Input, std::move(cause)).at(key_place());
}

}  // namespace slipway
