// Tells paths from addresses by their text, and joins paths without looking at the file system.

#include "bake/paths.hpp"

#include "bake/target.hpp"
#include "base/text.hpp"

namespace slipway::bake {

bool is_address(const std::string& text) {
  if (text.find("://") != std::string::npos) return true;
  if (text.starts_with(kTargetPrefix) || text.starts_with("service:")) return true;

  // Git's short form, USER@HOST:PATH.
  const auto [user_and_host, path] = cut(text, ':');
  return path && user_and_host.find('@') != std::string::npos && user_and_host.find('/') == std::string::npos;
}

std::string without_cwd_prefix(std::string_view path) {
  if (!consume_prefix(path, kCurrentDirectoryPrefix)) return std::string(path);
  return resolve_path("", std::string(path));
}

std::string resolve_path(const fs::path& directory, const std::string& path) {
  if (is_address(path)) return path;

  std::string resolved = (directory / path).lexically_normal();
  if (resolved.size() > 1 && resolved.ends_with('/')) resolved.pop_back();
  return resolved.empty() ? "." : resolved;
}

}  // namespace slipway::bake
