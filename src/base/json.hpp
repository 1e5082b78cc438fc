#pragma once

// Type-checked reading of untrusted JSON, such as image manifests and the replies of servers.

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace slipway {

using Json = nlohmann::json;

// Parses an object or an array. Any other text, and very deep nesting, is an input error.
// `description` names the document in the error message.
Json parse_json(std::string_view text, std::string_view description);

// Serialises without white space and with sorted keys. Bytes that are not valid UTF-8 become U+FFFD.
std::string dump_json(const Json& value);

// Each function below reads the member `key` of `object`, which may itself be null.
// An absent or null member gives an empty result: null, "", 0, false or an empty container.
// A member of the wrong type is an input error that names the key.
const Json& object_at(const Json& object, const char* key);
const Json& array_at(const Json& object, const char* key);
std::string string_at(const Json& object, const char* key);
int64_t integer_at(const Json& object, const char* key);
bool bool_at(const Json& object, const char* key);
std::map<std::string, std::string> string_map_at(const Json& object, const char* key);
// Also accepts a single string in place of a list, as Docker does.
std::vector<std::string> strings_at(const Json& object, const char* key);

}  // namespace slipway
