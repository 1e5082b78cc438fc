// Reads this process's environment variables, and gets and sets variables in a list of "NAME=value" entries.

#include "base/environment.hpp"

#include <algorithm>
#include <cstdlib>

namespace slipway {
namespace {

std::string_view variable_name(std::string_view entry) { return entry.substr(0, entry.find('=')); }

}  // namespace

std::optional<std::string> environment_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<std::string> get_variable(const std::vector<std::string>& env, std::string_view name) {
  // Search backwards, because a build step's process sees the last of several entries with the same name.
  for (auto entry = env.rbegin(); entry != env.rend(); ++entry) {
    if (variable_name(*entry) != name) continue;
    // An entry without "=" has an empty value.
    const size_t value_start = std::min(entry->size(), name.size() + 1);
    return entry->substr(value_start);
  }
  return std::nullopt;
}

void set_variable(std::vector<std::string>& env, std::string_view name, std::string_view value) {
  const auto has_name = [&](const std::string& entry) { return variable_name(entry) == name; };
  std::string new_entry = std::string(name) + "=" + std::string(value);

  const auto first_match = std::ranges::find_if(env, has_name);
  if (first_match == env.end()) {
    env.push_back(std::move(new_entry));
    return;
  }
  *first_match = std::move(new_entry);
  env.erase(std::remove_if(first_match + 1, env.end(), has_name), env.end());
}

}  // namespace slipway
