#pragma once

// Provides the programs that run on the host to resolve exact versions for a lock file: uv, the conda
// resolver rattler, and this project's Python scripts in kit/. uv and rattler are installed on demand, and
// get a controlled environment.

#include <optional>
#include <string>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "site/settings.hpp"
#include "stack/stack.hpp"

namespace slipway::stack {

class HostTools {
 public:
  explicit HostTools(const site::Settings& settings) : settings_(settings) {}

  // Changes to the environment variables, in the form of Command::env. They apply the site's mirrors, proxies
  // and CAs, and remove the user's own settings of uv. They are valid while this object lives.
  const Strings& environment();

  // Installs the Python package NAME==VERSION into a directory of its own, and returns that directory.
  // The directory is in $XDG_CACHE_HOME/slipway-tools, so each version is installed only once.
  fs::path install(const std::string& requirement);

 private:
  void pip_install(const std::string& requirement, const fs::path& target);

  const site::Settings& settings_;
  std::optional<TempDir> ca_directory_;
  Strings environment_;  // empty until the first call of environment()
};

// The path of the host's Python. Throws if the host has no Python.
fs::path require_host_python();

// Runs a script of kit/, such as "conda/conda.py", with the host's Python.
// `command.args` holds only the script's arguments. A non-zero exit status does not throw.
CommandResult run_kit_script(const std::string& script, Command command);

// Runs a script of kit/ that reads JSON from standard input, and returns the JSON that the script prints.
// `env` has the form of Command::env. A failure of the script is an error of the host.
Json call_kit_script(const std::string& script, const Json& request, const Strings& env = {});

}  // namespace slipway::stack
