#pragma once

// The programs that locking runs on this machine.

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "site/settings.hpp"
#include "stack/stack.hpp"

namespace slipway::stack {

class HostTools {
 public:
  explicit HostTools(const site::Settings& settings) : settings_(settings) {}

  // For Command::env: the site's mirrors, proxies and CAs, and none of the user's settings of uv.
  const Words& environment();
  // The directory that holds a pinned Python package, which is installed on first use.
  fs::path directory_of(const std::string& requirement);

 private:
  const site::Settings& settings_;
  std::optional<TempDir> scratch_;
  Words env_;
};

// Runs one of kit/'s scripts with this machine's Python.
CommandResult run_kit_script(const std::string& path, Command command);
// The same, for a script that reads JSON and prints JSON.
Json ask_kit_script(const std::string& path, const Json& request, const Words& env = {});

}  // namespace slipway::stack
