#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace slipway {

// A value of a TOML file that a user wrote, read strictly: asking for a type that it does not have is an
// input error at its place.
//
//   const TomlValue file = TomlValue::read(path);
//   file.allow({"name", "ports"});
//   if (const auto* name = file.find("name")) use(name->text());
class TomlValue {
 public:
  // The top table. A byte order mark and CRLF line ends are fine.
  static TomlValue read(const fs::path& file);
  static TomlValue parse(std::string_view text, const fs::path& file);

  bool is_text() const { return kind_ == Kind::Text; }
  bool is_boolean() const { return kind_ == Kind::Boolean; }
  bool is_list() const { return kind_ == Kind::List; }
  bool is_table() const { return kind_ == Kind::Table; }

  const std::string& text() const;
  // Text, or a number or a boolean as it is written: 3.10 stays "3.10".
  const std::string& word() const;
  // Text, or a date with or without a time as RFC 3339 has it.
  const std::string& date_or_text() const;
  int64_t integer() const;
  bool boolean() const;
  fs::path path() const;  // text; a relative path starts at the file's directory
  const std::vector<TomlValue>& items() const;

  // Of a table. Members are in the order of the file.
  const std::vector<TomlValue>& members() const;
  const TomlValue* find(std::string_view key) const;
  // Any other key is an error with a suggestion.
  void allow(const std::vector<std::string>& keys) const;
  // The table's `schema`, if it has one, must be `version`.
  void expect_schema(int64_t version) const;

  const std::string& key() const { return key_; }
  const std::string& name() const { return name_; }
  Place place() const { return source_->place(position_); }
  Place key_place() const { return source_->place(key_position_); }
  // Input errors that point at the value, or at its key.
  Error error(std::string cause) const;
  Error key_error(std::string cause) const;

 private:
  friend class TomlParser;
  enum class Kind { Text, Integer, Boolean, Fraction, List, Table, Other };
  struct Position {
    size_t line = 0;
    size_t column = 0;  // in characters
    auto operator<=>(const Position&) const = default;
  };
  struct Source {
    fs::path file;
    std::vector<std::string> lines;
    Place place(Position position) const;
  };

  void expect(Kind kind, std::string_view example) const;

  std::shared_ptr<const Source> source_;
  Kind kind_ = Kind::Other;
  std::string key_;
  std::string name_;  // for messages: "proxy.http"
  Position key_position_;
  Position position_;
  std::string text_;
  int64_t number_ = 0;
  std::vector<TomlValue> children_;
};

}  // namespace slipway
