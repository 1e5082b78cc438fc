#pragma once

// Careful reading of JSON that others wrote. A member that is absent or null reads as empty; one of another
// type is an input error that names it.

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace slipway {

using Json = nlohmann::json;

// `what` names the document in errors. Nesting is bounded.
Json parse_json(std::string_view text, std::string_view what);
// Compact, with sorted keys. Bytes that are not UTF-8 become U+FFFD.
std::string dump_json(const Json& value);

const Json& object_at(const Json& object, const char* key);
const Json& array_at(const Json& object, const char* key);
std::string string_at(const Json& object, const char* key);
int64_t integer_at(const Json& object, const char* key);
bool bool_at(const Json& object, const char* key);
std::vector<std::string> strings_at(const Json& object, const char* key);
std::map<std::string, std::string> string_map_at(const Json& object, const char* key);

}  // namespace slipway
