#pragma once

// A value of a JSON or YAML file that knows its line, so that an error can point at the value.

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace slipway::bake {

// Environment variables by name. A variable that is set but empty differs from an unset variable.
using Environment = std::map<std::string, std::string>;

// Reading and copying a value recurse, so unlimited nesting could overflow the stack.
constexpr int kMaxNesting = 100;

struct SourceFile {
  std::string name;
  std::string text;  // UTF-8, with "\n" as the line ending
};

// Reads a file in any encoding that decode_text() accepts. "-" is standard input.
std::shared_ptr<const SourceFile> read_source_file(const std::string& path);

struct Position {
  SourceLocation place() const;

  std::shared_ptr<const SourceFile> file;
  size_t offset = 0;  // in bytes of the file's text
};

// Asking for a type that the value does not have throws an input error that points at the value.
struct Value {
  enum class Type { Null, Boolean, Number, String, List, Map };

  bool is_null() const { return type == Type::Null; }
  bool is_list() const { return type == Type::List; }
  bool is_map() const { return type == Type::Map; }

  // A string, a number or a boolean, as text.
  const std::string& text() const;
  // A boolean, or a string that spells a boolean.
  bool boolean() const;
  // These two functions treat null as empty.
  const std::vector<Value>& items() const;
  const std::vector<Value>& members() const;
  // The text() of each item.
  std::vector<std::string> texts() const;

  // The last member with this key. Returns nullptr if the key is absent, or if its value is null.
  const Value* find(std::string_view member_key) const;
  // The last member with this key, which may be null. Returns nullptr if the key is absent.
  Value* member(std::string_view member_key);
  // Adds a member, or replaces the member that has the same key.
  void set(Value new_member);

  // A string with the key and the position of this value.
  Value with_text(std::string text) const;
  // An input error that points at the value.
  Error error(std::string cause) const;

  Type type = Type::Null;
  std::string key;     // a member's key. The items of a list have the key of their list, for messages
  std::string scalar;  // a string, or the spelling of a number or a boolean
  std::vector<Value> children;
  std::string tag;  // a YAML tag, such as "!reset"
  Position position;
};

}  // namespace slipway::bake
