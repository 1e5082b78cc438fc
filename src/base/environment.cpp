#include "base/environment.hpp"

#include <algorithm>
#include <cstdlib>

namespace slipway {
namespace {

bool defines(std::string_view entry, std::string_view name) {
  return entry.substr(0, entry.find('=')) == name;
}

}  // namespace

std::optional<std::string> environment_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<std::string> get_variable(const std::vector<std::string>& env, std::string_view name) {
  // Of several entries, a process sees the last.
  const auto found =
      std::find_if(env.rbegin(), env.rend(), [&](const auto& entry) { return defines(entry, name); });
  if (found == env.rend()) return std::nullopt;
  return found->substr(std::min(found->size(), name.size() + 1));
}

void set_variable(std::vector<std::string>& env, std::string_view name, std::string_view value) {
  const auto matches = [&](const std::string& entry) { return defines(entry, name); };
  auto found = std::ranges::find_if(env, matches);
  std::string entry = std::string(name) + "=" + std::string(value);
  if (found == env.end()) {
    env.push_back(std::move(entry));
    return;
  }
  *found = std::move(entry);
  env.erase(std::remove_if(found + 1, env.end(), matches), env.end());
}

}  // namespace slipway
