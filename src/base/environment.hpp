#pragma once

// Environment variables: those of this process, and lists of "NAME=value" such as an image or a step has.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace slipway {

// An environment variable of this process, unless the variable is unset or empty.
std::optional<std::string> environment_variable(const std::string& name);

// The value of `name` in a list of "NAME=value".
std::optional<std::string> get_variable(const std::vector<std::string>& env, std::string_view name);
// Replaces the entry of `name` where it stands, or appends one.
void set_variable(std::vector<std::string>& env, std::string_view name, std::string_view value);

}  // namespace slipway
