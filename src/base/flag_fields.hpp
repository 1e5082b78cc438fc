#pragma once

// Parses the values of buildx-style flags, such as `--output type=oci,dest=image.tar`.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace slipway {

// The error for a flag whose value cannot be parsed.
// `syntax` shows how to write the value, such as "NAME=VALUE".
Error malformed_flag(const std::string& flag, const std::string& value, const std::string& syntax);

// A flag's value as one CSV row of KEY=VALUE fields. Keys are case-insensitive.
// The caller takes each field that it supports, and then calls reject_unknown_keys() to reject any other
// field. All errors are input errors. Their messages do not name the flag, so the caller should add the name.
class FlagFields {
 public:
  explicit FlagFields(std::string_view csv);

  // Removes the field `key` and returns its value, or returns nullopt if the field is absent.
  std::optional<std::string> take(const std::string& key);
  // Like take(), but parses the value as a boolean. An empty value means true.
  std::optional<bool> take_bool(const std::string& key);
  // Moves every field whose key starts with `prefix` to `destination`, and strips the prefix from its key.
  void take_all(const std::string& prefix, std::map<std::string, std::string>& destination);
  // Like take_all(), for rare forms of a key. The error of reject_unknown_keys() does not list these forms.
  std::map<std::string, std::string> take_unlisted(const std::string& prefix);

  // Throws if a field was not taken. `type` is the value of the "type" field, for the message.
  void reject_unknown_keys(const std::string& type) const;

 private:
  std::map<std::string, std::string> fields_;
  std::vector<std::string> supported_keys_;  // the keys that the caller asked for, to suggest after a typo
};

}  // namespace slipway
