#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace slipway {

// The error for a flag whose value cannot be parsed. `shape` shows how to write the value, such as
// "NAME=VALUE".
Error malformed_flag(const std::string& flag, const std::string& value, const std::string& shape);

// The value of a flag such as --output: KEY=VALUE fields in a row of CSV. Each must be asked for.
class FlagFields {
 public:
  explicit FlagFields(std::string_view csv);

  std::optional<std::string> take(const std::string& key);
  // An empty value is true.
  std::optional<bool> take_bool(const std::string& key);
  // Adds each PREFIXNAME=VALUE to `taken`, by its NAME.
  void take_all(const std::string& prefix, std::map<std::string, std::string>& taken);
  void refuse_rest(const std::string& type) const;

 private:
  std::map<std::string, std::string> values_;
  std::vector<std::string> known_;
};

}  // namespace slipway
