// Reads the JSON body of a response from a registry or token server, and extracts the server's error message.
// A body in an unexpected format gives an empty result, and not an error.

#include "registry/json_response.hpp"

#include <nlohmann/json.hpp>

#include <vector>

#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::registry {
namespace {

// Bounds the memory that a faulty server can make this process use.
constexpr size_t kMaxJsonBodySize = kMiB;

}  // namespace

Json read_json_body(net::Response& response) {
  try {
    const std::string text = response.body->read_all(kMaxJsonBodySize, "the response");
    return parse_json(text, "the response");
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    return nullptr;
  }
}

std::string string_member(const Json& object, const char* key) {
  if (!object.contains(key) || !object[key].is_string()) return "";
  return object[key].get<std::string>();
}

std::string error_explanation(const Json& body) {
  std::vector<std::string> parts;

  // The OCI distribution specification defines {"errors": [{"code": ..., "message": ..., "detail": ...}]}.
  if (body.contains("errors") && body["errors"].is_array()) {
    for (const Json& error : body["errors"]) {
      std::string message = string_member(error, "message");
      if (message.empty()) message = string_member(error, "code");
      parts.push_back(message);
      parts.push_back(string_member(error, "detail"));
    }
  }

  // Token servers put their explanation into top-level members.
  for (const char* key : {"message", "details", "error", "error_description"}) {
    parts.push_back(string_member(body, key));
  }

  std::erase(parts, "");
  return join(parts, "; ");
}

}  // namespace slipway::registry
