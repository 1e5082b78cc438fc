#pragma once

// Environment variables of this process, and lists of "NAME=value" entries such as an image's ENV.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace slipway {

// An environment variable of this process. Returns nullopt if the variable is unset or empty.
std::optional<std::string> environment_variable(const std::string& name);

// The value of `name` in a list of "NAME=value" entries. If several entries have the name, the last wins.
std::optional<std::string> get_variable(const std::vector<std::string>& env, std::string_view name);

// Replaces the first entry for `name` in place and removes any later duplicates, or else appends an entry.
void set_variable(std::vector<std::string>& env, std::string_view name, std::string_view value);

}  // namespace slipway
