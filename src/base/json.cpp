// Parses untrusted JSON with a limit on nesting, and reads the members of objects with checks of their types.

#include "base/json.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway {
namespace {

// Copying and printing a Json value recurse, so unlimited nesting could overflow the stack.
constexpr int kMaxJsonDepth = 100;

// Counts the brackets outside strings. The text need not be valid JSON.
bool is_nested_too_deeply(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') ++i;  // skip the escaped character
    if (c == '"') in_string = !in_string;
    if (in_string) continue;

    if (c == '[' || c == '{') ++depth;
    if (c == ']' || c == '}') --depth;
    if (depth > kMaxJsonDepth) return true;
  }
  return false;
}

Error wrong_member_type(const char* key, std::string_view expected) {
  return {Fault::Input, fmt::format("the JSON member {} must be {}", quote(key), expected)};
}

const Json& member_or_null(const Json& object, const char* key) {
  static const Json null;
  if (!object.is_object() && !object.is_null()) throw wrong_member_type(key, "in an object");
  const auto member = object.find(key);
  return member == object.end() ? null : *member;
}

// `key` names the member that holds `value`, for the error message.
std::string as_string(const Json& value, const char* key) {
  if (value.is_null()) return "";
  if (!value.is_string()) throw wrong_member_type(key, "text");
  return value.get<std::string>();
}

}  // namespace

Json parse_json(std::string_view text, std::string_view description) {
  if (is_nested_too_deeply(text)) {
    throw Error(Fault::Input,
                fmt::format("{} exceeds the limit of {} nested values", description, kMaxJsonDepth));
  }
  Json value = Json::parse(text, /*cb=*/nullptr, /*allow_exceptions=*/false);
  if (!value.is_structured()) {
    throw Error(Fault::Input, fmt::format("{} is not a JSON document", description));
  }
  return value;
}

std::string dump_json(const Json& value) {
  constexpr int kNoIndentation = -1;
  return value.dump(kNoIndentation, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

const Json& object_at(const Json& object, const char* key) {
  const Json& value = member_or_null(object, key);
  if (!value.is_object() && !value.is_null()) throw wrong_member_type(key, "an object");
  return value;
}

const Json& array_at(const Json& object, const char* key) {
  const Json& value = member_or_null(object, key);
  if (!value.is_array() && !value.is_null()) throw wrong_member_type(key, "a list");
  return value;
}

std::string string_at(const Json& object, const char* key) {
  return as_string(member_or_null(object, key), key);
}

int64_t integer_at(const Json& object, const char* key) {
  const Json& value = member_or_null(object, key);
  if (value.is_null()) return 0;
  if (!value.is_number_integer()) throw wrong_member_type(key, "a whole number");
  return value.get<int64_t>();
}

bool bool_at(const Json& object, const char* key) {
  const Json& value = member_or_null(object, key);
  if (value.is_null()) return false;
  if (!value.is_boolean()) throw wrong_member_type(key, "true or false");
  return value.get<bool>();
}

std::map<std::string, std::string> string_map_at(const Json& object, const char* key) {
  std::map<std::string, std::string> strings;
  for (const auto& member : object_at(object, key).items()) {
    strings[member.key()] = as_string(member.value(), key);
  }
  return strings;
}

std::vector<std::string> strings_at(const Json& object, const char* key) {
  if (member_or_null(object, key).is_string()) return {string_at(object, key)};

  std::vector<std::string> strings;
  for (const Json& item : array_at(object, key)) strings.push_back(as_string(item, key));
  return strings;
}

}  // namespace slipway
