#pragma once

// Strict reading of the TOML files that users write, such as image descriptions and Slipway's configuration.
// An error points at the offending line and column.
//
//   const TomlValue file = TomlValue::read(path);
//   file.allow({"name", "ports"});
//   if (const TomlValue* name = file.find("name")) use(name->text());

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace slipway {

// A TOML value that knows its location in the file.
// Asking for a type that the value does not have throws an input error that points at the value.
class TomlValue {
 public:
  // Both functions return the top-level table. The file must be UTF-8, and may have a BOM and CRLF endings.
  static TomlValue read(const fs::path& file);
  // `file` is used for error messages, and for resolving relative paths.
  static TomlValue parse(std::string_view text, const fs::path& file);

  bool is_text() const { return type_ == Type::String; }
  bool is_boolean() const { return type_ == Type::Boolean; }
  bool is_list() const { return type_ == Type::Array; }
  bool is_table() const { return type_ == Type::Table; }

  // A string. A NUL character in the string is an error.
  const std::string& text() const;
  // A string, or a number or boolean exactly as it is written, so the unquoted version 3.10 gives "3.10".
  const std::string& word() const;
  // A string, or a date with or without a time, in the format of RFC 3339.
  const std::string& date_or_text() const;
  int64_t integer() const;
  bool boolean() const;
  // A string that is not empty, as a path. A relative path starts at the directory of the TOML file.
  fs::path path() const;
  // The items of an array.
  const std::vector<TomlValue>& items() const;

  // The members of a table, in the order of the file.
  const std::vector<TomlValue>& members() const;
  // A member of a table, or null if the key is absent.
  const TomlValue* find(std::string_view key) const;
  // Throws, with a suggestion, if the table has a key that is not among `keys`.
  void allow(const std::vector<std::string>& keys) const;
  // Throws ErrorKind::NewerFormat if the table has a `schema` key with another value than `version`.
  void expect_schema(int64_t version) const;

  // Adds a member to a table, or replaces the member that has the same key.
  void set(TomlValue member);
  // Removes a member of a table, if the key is present.
  void erase(std::string_view key);

  // The key of a table member, such as "http".
  const std::string& key() const { return key_; }
  // The name of the value in messages, such as "proxy.http" or "an item of ca_certificates".
  const std::string& name() const { return name_; }

  SourceLocation place() const { return source_->place(position_); }
  SourceLocation key_place() const { return source_->place(key_position_); }
  // An input error that points at the value.
  Error error(std::string cause) const;
  // An input error that points at the key of the value.
  Error key_error(std::string cause) const;

 private:
  friend class TomlParser;

  enum class Type { String, Integer, Boolean, Float, Array, Table, DateTime };

  // Both numbers are counted from 1, and 0 means unknown.
  struct Position {
    size_t line = 0;
    size_t column = 0;  // in characters, whereas the column of a SourceLocation is in bytes

    auto operator<=>(const Position&) const = default;
  };

  // The text of the file, which all its values share.
  struct Source {
    fs::path file;
    std::vector<std::string> lines;

    SourceLocation place(Position position) const;
  };

  static const char* describe(Type type);
  // `syntax` shows the user how to write a value of the expected type.
  void expect_type(Type expected, std::string_view syntax) const;

  std::shared_ptr<const Source> source_;
  Type type_ = Type::DateTime;
  std::string key_;
  std::string name_;
  Position key_position_;
  Position position_;
  std::string text_;                 // a string, or the spelling of any other scalar
  int64_t number_ = 0;               // an integer, or 0 or 1 for a boolean
  std::vector<TomlValue> children_;  // the items of an array, or the members of a table
};

}  // namespace slipway
