#include "base/json.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway {
namespace {

constexpr int kDeepestJson = 100;

bool is_too_deep(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size() && depth <= kDeepestJson; ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (!in_string && (c == '[' || c == '{')) ++depth;
    if (!in_string && (c == ']' || c == '}')) --depth;
  }
  return depth > kDeepestJson;
}

void expect(bool holds, const char* key, std::string_view type) {
  if (!holds) throw Error(Fault::Input, fmt::format("the JSON member {} must be {}", quote(key), type));
}

const Json& member(const Json& object, const char* key) {
  static const Json null;
  expect(object.is_object() || object.is_null(), key, "in an object");
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

std::string as_string(const Json& value, const char* key) {
  expect(value.is_string() || value.is_null(), key, "text");
  return value.is_null() ? "" : value.get<std::string>();
}

}  // namespace

Json parse_json(std::string_view text, std::string_view what) {
  if (is_too_deep(text)) {
    throw Error(Fault::Input, fmt::format("{} passes the limit of {} nested values", what, kDeepestJson));
  }
  Json value = Json::parse(text, nullptr, false);
  if (!value.is_structured()) throw Error(Fault::Input, fmt::format("{} is not a JSON document", what));
  return value;
}

std::string dump_json(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

const Json& object_at(const Json& object, const char* key) {
  const Json& value = member(object, key);
  expect(value.is_object() || value.is_null(), key, "an object");
  return value;
}

const Json& array_at(const Json& object, const char* key) {
  const Json& value = member(object, key);
  expect(value.is_array() || value.is_null(), key, "a list");
  return value;
}

std::string string_at(const Json& object, const char* key) { return as_string(member(object, key), key); }

int64_t integer_at(const Json& object, const char* key) {
  const Json& value = member(object, key);
  expect(value.is_number_integer() || value.is_null(), key, "a whole number");
  return value.is_null() ? 0 : value.get<int64_t>();
}

bool bool_at(const Json& object, const char* key) {
  const Json& value = member(object, key);
  expect(value.is_boolean() || value.is_null(), key, "true or false");
  return value.is_boolean() && value.get<bool>();
}

std::vector<std::string> strings_at(const Json& object, const char* key) {
  // Docker takes a lone string for a list of one.
  if (member(object, key).is_string()) return {string_at(object, key)};
  std::vector<std::string> strings;
  for (const Json& item : array_at(object, key)) strings.push_back(as_string(item, key));
  return strings;
}

std::map<std::string, std::string> string_map_at(const Json& object, const char* key) {
  std::map<std::string, std::string> map;
  for (const auto& item : object_at(object, key).items()) map[item.key()] = as_string(item.value(), key);
  return map;
}

}  // namespace slipway
