// Installs and runs the host-side helpers that resolve exact versions for a lock file: Python packages such
// as uv, and the scripts in kit/, which are compiled into this program. The helpers' environment variables
// come from the site settings, which configure an organisation's mirrors, proxies and CAs.

#include "stack/lock/host_tools.hpp"

#include <nlohmann/json.hpp>

#include <system_error>
#include <utility>

#include "base/environment.hpp"
#include "base/kit_names.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"
#include "git/remote.hpp"

namespace slipway::stack {
namespace {

const std::string kInstallPythonRemedy =
    "install Python 3.10 or later with pip (on Debian: apt-get install python3-pip)";

// These variables are removed. A lock must depend only on the stack and the site settings,
// because a build step must later find the locked packages without the user's environment.
const Strings kUserResolverVariables{
    "UV_INDEX",          "UV_DEFAULT_INDEX", "UV_FIND_LINKS",    "UV_CONSTRAINT", "UV_OVERRIDE",
    "UV_PYTHON",         "UV_TORCH_BACKEND", "UV_EXCLUDE_NEWER", "UV_PRERELEASE", "UV_RESOLUTION",
    "UV_INDEX_STRATEGY", "UV_NO_CONFIG",     "UV_CONFIG_FILE",   "VIRTUAL_ENV",   "PYTHONPATH"};

// An entry for Command::env that sets a variable, or that removes the variable if `value` is empty.
std::string set_or_remove_variable(const std::string& name, const std::string& value) {
  if (value.empty()) return name;
  return name + "=" + value;
}

Strings mirror_variables(const site::Settings& settings) {
  std::string conda_forge_mirror;
  if (const std::string* url = find_entry(settings.conda_mirrors, "conda-forge")) conda_forge_mirror = *url;

  return {set_or_remove_variable("UV_INDEX_URL", settings.python_index),
          set_or_remove_variable("UV_EXTRA_INDEX_URL", join(settings.python_extra_indexes, " ")),
          set_or_remove_variable("CONDA_CHANNEL_ALIAS", settings.conda_channel_alias),
          set_or_remove_variable(kit_names::kCondaForgeVariable, conda_forge_mirror)};
}

fs::path tools_cache_directory() {
  const std::string home = environment_variable("HOME").value_or("/tmp");
  const fs::path user_cache = environment_variable("XDG_CACHE_HOME").value_or(home + "/.cache");
  return fs::absolute(user_cache / "slipway-tools");
}

}  // namespace

const Strings& HostTools::environment() {
  if (!environment_.empty()) return environment_;
  Strings env = git::git_variables(settings_);

  ca_directory_.emplace();
  const std::string ca_file = ca_directory_->path() / "ca-certificates.pem";
  write_file(ca_file, settings_.trusted_certificates());
  append(env, {"SSL_CERT_FILE=" + ca_file, "PIP_CERT=" + ca_file, "GIT_SSL_CAINFO=" + ca_file});

  // uv must use the host's Python. Its messages are parsed, so they must be neither coloured nor wrapped.
  append(env, {"UV_PYTHON_DOWNLOADS=never", "NO_COLOR=1", "UV_NO_WRAP=1"});
  append(env, kUserResolverVariables);
  append(env, mirror_variables(settings_));

  environment_ = std::move(env);
  return environment_;
}

fs::path HostTools::install(const std::string& requirement) {
  fs::path directory = tools_cache_directory() / replace_all(requirement, "==", "-");
  if (fs::exists(directory)) return directory;

  // The package is installed elsewhere and then renamed, so no process sees a half-filled directory.
  create_private_directory(directory.parent_path());
  const TempDir staging(directory.parent_path());
  const fs::path staged_directory = staging.path() / "new";
  pip_install(requirement, staged_directory);

  // The rename fails if another process has installed the package meanwhile, and that copy serves as well.
  std::error_code ignored;
  fs::rename(staged_directory, directory, ignored);
  return directory;
}

void HostTools::pip_install(const std::string& requirement, const fs::path& target) {
  Command pip{.args = {require_host_python(), "-m", "pip", "install", "-q", "--no-compile",
                       "--only-binary=:all:", "--target", target, requirement},
              .env = environment(),
              .directory = target.parent_path()};

  // pip ignores an index with plain HTTP unless the host is marked as trusted.
  const std::string& index = settings_.python_index;
  if (!index.empty()) pip.env.push_back("PIP_INDEX_URL=" + index);
  if (index.starts_with("http:")) pip.env.push_back("PIP_TRUSTED_HOST=" + Url(index).host);

  const CommandResult result = run_command(pip);
  if (result.status != 0) {
    const std::string pip_errors = mask_credentials(std::string(trim(result.errors)));
    throw Error(Fault::Host, "cannot install " + requirement + ", which locking needs: " + pip_errors)
        .remedy(kInstallPythonRemedy + ", and check the network");
  }
}

fs::path require_host_python() { return require_program("python3", "python3-pip"); }

CommandResult run_kit_script(const std::string& script, Command command) {
  const Strings interpreter_args{require_host_python(), "-c", embedded_directory("kit").at(script)};
  command.args.insert(command.args.begin(), interpreter_args.begin(), interpreter_args.end());

  // With -c, Python imports modules from the working directory, which therefore must not be the user's.
  command.directory = "/";
  return run_command(command);
}

Json call_kit_script(const std::string& script, const Json& request, const Strings& env) {
  const CommandResult result = run_kit_script(script, {.env = env, .input = dump_json(request)});
  if (result.status != 0) {
    throw Error(Fault::Host,
                "this machine's Python cannot run " + script + ": " + std::string(trim(result.errors)))
        .remedy(kInstallPythonRemedy);
  }
  return parse_json(result.output, "the output of " + script);
}

}  // namespace slipway::stack
