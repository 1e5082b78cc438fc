#include "stack/lock/host_tools.hpp"

#include <nlohmann/json.hpp>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"
#include "git/remote.hpp"

namespace slipway::stack {

CommandResult run_kit_script(const std::string& path, Command command) {
  command.args.insert(command.args.begin(), {require_program("python3", "python3-pip").string(), "-c",
                                             embedded_directory("kit").at(path)});
  command.directory = "/";  // so that no file of the user's is imported
  return run_command(command);
}

Json ask_kit_script(const std::string& path, const Json& request, const Words& env) {
  const CommandResult result = run_kit_script(path, {.env = env, .input = dump_json(request)});
  if (result.status != 0) {
    throw Error(Fault::Host,
                "this machine's Python cannot run " + path + ": " + std::string(trim(result.errors)))
        .remedy("install Python 3.10 or later with pip (on Debian: apt-get install python3-pip)");
  }
  return parse_json(result.output, "the answer of " + path);
}

const Words& HostTools::environment() {
  if (scratch_) return env_;
  env_ = git::git_variables(settings_);
  const fs::path bundle = scratch_.emplace().path() / "authorities.pem";
  write_file(bundle, settings_.trusted_certificates());
  // What is locked must depend on the stack and the site alone, and be found again inside a step.
  env_.insert(env_.end(), {"SSL_CERT_FILE=" + bundle.string(),
                           "PIP_CERT=" + bundle.string(),
                           "GIT_SSL_CAINFO=" + bundle.string(),
                           "UV_PYTHON_DOWNLOADS=never",
                           "NO_COLOR=1",
                           "UV_NO_WRAP=1",
                           "UV_INDEX",
                           "UV_DEFAULT_INDEX",
                           "UV_FIND_LINKS",
                           "UV_CONSTRAINT",
                           "UV_OVERRIDE",
                           "UV_PYTHON",
                           "UV_TORCH_BACKEND",
                           "UV_EXCLUDE_NEWER",
                           "UV_PRERELEASE",
                           "UV_RESOLUTION",
                           "UV_INDEX_STRATEGY",
                           "UV_NO_CONFIG",
                           "UV_CONFIG_FILE",
                           "VIRTUAL_ENV",
                           "PYTHONPATH"});
  const auto set = [&](const std::string& name, const std::string& value) {
    env_.push_back(value.empty() ? name : name + "=" + value);
  };
  set("UV_INDEX_URL", settings_.python_index);
  set("UV_EXTRA_INDEX_URL", join(settings_.python_extra_indexes, " "));
  set("CONDA_CHANNEL_ALIAS", settings_.conda_channel_alias);
  set("SLIPWAY_CONDA_FORGE",
      settings_.conda_mirrors.contains("conda-forge") ? settings_.conda_mirrors.at("conda-forge") : "");
  return env_;
}

fs::path HostTools::directory_of(const std::string& requirement) {
  const fs::path cache = environment_variable("XDG_CACHE_HOME")
                             .value_or(environment_variable("HOME").value_or("/tmp") + "/.cache");
  fs::path directory = fs::absolute(cache / "slipway-tools" / replace_all(requirement, "==", "-"));
  if (fs::exists(directory)) return directory;
  create_private_directory(directory.parent_path());
  const TempDir staging(directory.parent_path());
  Command pip{
      .args = {require_program("python3", "python3-pip"), "-m", "pip", "install", "-q", "--no-compile",
               "--only-binary=:all:", "--target", staging.path() / "new", requirement},
      .env = environment(),
      .directory = staging.path()};
  if (!settings_.python_index.empty()) pip.env.push_back("PIP_INDEX_URL=" + settings_.python_index);
  if (settings_.python_index.starts_with("http:"))
    pip.env.push_back("PIP_TRUSTED_HOST=" + Url(settings_.python_index).host);
  if (const CommandResult result = run_command(pip); result.status != 0) {
    throw Error(Fault::Host, "cannot install " + requirement + ", which locking needs: " +
                                 mask_credentials(std::string(trim(result.errors))))
        .remedy(
            "install Python 3.10 or later with pip (on Debian: apt-get install python3-pip), and check the "
            "network");
  }
  std::error_code ignored;  // another process may have been first
  fs::rename(staging.path() / "new", directory, ignored);
  return directory;
}

}  // namespace slipway::stack
