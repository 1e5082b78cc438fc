// Passes the site settings, which are the proxies, mirrors and CA certificates in Slipway's configuration
// file, to the programs inside a RUN step, such as apt, git and pip.
//
// Every program has its own way to learn about CAs, proxies and mirrors, so each gets a function here.
//
// The difficulty is precedence. An environment variable usually wins over a program's configuration files and
// over more general variables. So before a variable is set, the code checks that the variable would not hide
// a setting that the Dockerfile or the image has made.

#include "site/step_settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/kit_names.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "site/apt_config.hpp"
#include "site/certificates.hpp"

namespace slipway::site {
namespace {

// An environment variable that holds the path of a CA bundle.
struct CaBundleVariable {
  const char* name;
  const char* fallback;  // the variable that the program reads if `name` is unset, or ""
};

// A variable must come after its fallback.
constexpr std::array<CaBundleVariable, 9> kCaBundleVariables = {{
    {"SSL_CERT_FILE", ""},  // OpenSSL, Python, uv, Go
    {"CURL_CA_BUNDLE", "SSL_CERT_FILE"},
    {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"},
    {"PIP_CERT", "REQUESTS_CA_BUNDLE"},
    {"CONDA_SSL_VERIFY", "REQUESTS_CA_BUNDLE"},
    {"MAMBA_SSL_VERIFY", "CONDA_SSL_VERIFY"},
    {"GIT_SSL_CAINFO", ""},
    {"CARGO_HTTP_CAINFO", "SSL_CERT_FILE"},
    {"NODE_EXTRA_CA_CERTS", ""},
}};

// Whether any section of an INI file sets `key`. As in pip, "index_url" counts as "index-url".
bool ini_sets_key(std::string_view ini_text, std::string_view key) {
  for (const std::string& line : split(ini_text, '\n')) {
    const std::string line_key = line.substr(0, line.find_first_of("=:"));
    if (replace_all(trim(line_key), "_", "-") == key) return true;
  }
  return false;
}

// Inserts `line` at the start of the [main] section of an INI file, and adds the section if it is missing.
Insertion insert_into_main_section(const RootPath& path, const std::string& ini_text,
                                   const std::string& line) {
  // The added "\n" lets the search also match a header on the first line.
  const size_t header_start = ("\n" + ini_text).find("\n[main]");
  if (header_start == std::string::npos) {
    return {.path = path, .offset = ini_text.size(), .addition = "\n[main]\n" + line};
  }

  const size_t header_end = ini_text.find('\n', header_start);
  if (header_end == std::string::npos) {
    return {.path = path, .offset = ini_text.size(), .addition = "\n" + line};
  }
  return {.path = path, .offset = header_end + 1, .addition = line};
}

// One setting in the syntax of GIT_CONFIG_PARAMETERS.
// Every git understands 'KEY=VALUE'. Only a key that contains "=" needs 'KEY'='VALUE', which needs git 2.31.
std::string git_config_parameter(const std::string& key, const std::string& value) {
  if (key.find('=') == std::string::npos) return shell_quote(key + "=" + value);
  return shell_quote(key) + "=" + shell_quote(value);
}

class StepSettingsBuilder {
 public:
  StepSettingsBuilder(const Settings& settings, const std::vector<std::string>& env,
                      const ReadStepFile& read_step_file)
      : settings_(settings), read_step_file_(read_step_file) {
    for (const std::string& entry : env) {
      const auto [name, value] = cut(entry, '=');
      step_env_[name] = value.value_or("");
    }
  }

  StepSettings build() && {
    if (!settings_.trusted_certificates().empty()) {
      add_ca_bundle();
      configure_wget();
      configure_dnf();
    }
    configure_proxies();
    configure_apt();
    configure_git();
    configure_python_indexes();
    configure_pip_trusted_hosts();
    configure_conda();
    configure_sccache();
    return std::move(result_);
  }

 private:
  bool step_sets(const std::string& name) const { return step_env_.contains(name); }

  std::string step_variable(const std::string& name, const std::string& default_value = "") const {
    return step_sets(name) ? step_env_.at(name) : default_value;
  }

  // Returns nullopt if `path` is not an absolute path, or if the step has no such file.
  std::optional<std::string> step_file(std::string_view path) const {
    if (!path.starts_with('/')) return std::nullopt;
    return read_step_file_(RootPath(path));
  }

  // Overrides the step's own value.
  void set(const std::string& name, const std::string& value) { result_.env.push_back(name + "=" + value); }

  // Does nothing if `value` is empty, or if the step has its own value.
  void set_default(const std::string& name, const std::string& value) {
    if (!value.empty() && !step_sets(name)) set(name, value);
  }

  // Returns the path of the file inside the step.
  std::string add_file(const std::string& name, std::string content) {
    result_.files.push_back({.name = name, .content = std::move(content)});
    return fmt::format("{}/{}", kSiteDirectory, name);
  }

  std::string system_bundle_of_image() const {
    for (const std::string_view path : kSystemBundles) {
      if (std::optional<std::string> pem = step_file(path)) return std::move(*pem);
    }
    return "";
  }

  // Writes one bundle with the CAs of the host, the site and the image, and points the variables at it.
  // If one of the step's variables names a bundle in the image, that bundle is merged in too.
  // Any other value, such as "false" or the path of a secret mount, is left alone.
  // The variables that fall back on such a value then stay unset, so that they do not hide the value.
  void add_ca_bundle() {
    std::vector<std::string> step_bundles{system_bundle_of_image()};
    std::set<std::string> left_alone;
    for (const auto& [name, fallback] : kCaBundleVariables) {
      if (!step_sets(name)) {
        if (left_alone.contains(fallback)) left_alone.insert(name);
      } else if (std::optional<std::string> pem = step_file(step_variable(name))) {
        step_bundles.push_back(std::move(*pem));
      } else {
        left_alone.insert(name);
      }
    }

    std::vector<std::string_view> bundles{settings_.trusted_certificates()};
    bundles.insert(bundles.end(), step_bundles.begin(), step_bundles.end());
    ca_bundle_path_ = add_file("ca-bundle.pem", merge_certificates(bundles));

    for (const CaBundleVariable& variable : kCaBundleVariables) {
      if (!left_alone.contains(variable.name)) set(variable.name, ca_bundle_path_);
    }
  }

  // SYSTEM_WGETRC replaces the image's wgetrc, so the new file repeats the image's lines.
  // Those lines come last, and therefore win.
  void configure_wget() {
    const std::optional<std::string> images_wgetrc = step_file(step_variable("SYSTEM_WGETRC", "/etc/wgetrc"));
    if (!images_wgetrc && step_sets("SYSTEM_WGETRC")) return;
    const std::string wgetrc = "ca_certificate = " + ca_bundle_path_ + "\n" + images_wgetrc.value_or("");
    set("SYSTEM_WGETRC", add_file("wgetrc", wgetrc));
  }

  // dnf and yum read no variable for their CA bundle.
  void configure_dnf() {
    for (const std::string_view path : {"/etc/dnf/dnf.conf", "/etc/yum.conf"}) {
      const std::optional<std::string> config = step_file(path);
      if (!config) continue;
      if (!ini_sets_key(*config, "sslcacert")) {
        const std::string line = "sslcacert=" + ca_bundle_path_ + "\n";
        result_.insertions.push_back(insert_into_main_section(RootPath(path), *config, line));
      }
      return;
    }
  }

  // If the step sets a proxy variable in either letter case, both spellings are left to the step.
  void configure_proxies() {
    for (std::string& entry : settings_.proxies.variables()) {
      const std::string name = cut(entry, '=').before;
      if (step_sets(lower(name)) || step_sets(upper(name))) continue;
      result_.env.push_back(std::move(entry));
    }
  }

  // apt reads $APT_CONFIG before /etc/apt, so the image's own configuration wins.
  void configure_apt() {
    AptConfig config = apt_config(settings_.apt_mirrors, ca_bundle_path_, kSiteDirectory);
    // A Debian base image that Slipway created itself uses the host's apt mirror. That mirror may be a frozen
    // copy with expired indexes, so the host's settings for date checks are passed on.
    if (step_file("/etc/apt/sources.list.d/debian.sources")) config.text += host_apt_date_checks();
    if (config.text.empty()) return;

    const std::string apt_config_of_step = step_variable("APT_CONFIG");
    if (!apt_config_of_step.empty()) {
      const std::optional<std::string> steps_config = step_file(apt_config_of_step);
      if (!steps_config) return;
      config.text += *steps_config;
    }
    set("APT_CONFIG", add_file("apt.conf", config.text));
    result_.files.insert(result_.files.end(), config.methods.begin(), config.methods.end());
  }

  // GIT_CONFIG_PARAMETERS is how `git -c` passes settings to its subprocesses.
  // The documented GIT_CONFIG_COUNT would need git 2.31, and an image may have an older git.
  void configure_git() {
    if (settings_.git_mirrors.empty()) return;
    std::vector<std::string> parameters;
    for (const Mirror& mirror : settings_.git_mirrors) {
      parameters.push_back(git_config_parameter("url." + mirror.to + ".insteadOf", mirror.from));
    }
    const std::string steps_parameters = step_variable("GIT_CONFIG_PARAMETERS");
    if (!steps_parameters.empty()) parameters.push_back(steps_parameters);
    set("GIT_CONFIG_PARAMETERS", join(parameters, " "));
  }

  bool pip_config_sets(std::string_view key) const {
    const std::string home = step_variable("HOME", "/root");
    const std::array<std::string, 5> paths = {step_variable("PIP_CONFIG_FILE"), "/etc/pip.conf",
                                              "/etc/xdg/pip/pip.conf", home + "/.config/pip/pip.conf",
                                              home + "/.pip/pip.conf"};
    for (const std::string& path : paths) {
      if (ini_sets_key(step_file(path).value_or(""), key)) return true;
    }
    return false;
  }

  bool step_configures_pip_or_uv() const {
    for (const auto& [name, value] : step_env_) {
      if (name.starts_with("PIP_") || name.starts_with("UV_")) return true;
    }
    return pip_config_sets("index-url");
  }

  void configure_python_indexes() {
    const std::string& index = settings_.python_index;
    const std::string extra_indexes = join(settings_.python_extra_indexes, " ");

    if (!index.empty() && !pip_config_sets("index-url")) set_default("PIP_INDEX_URL", index);
    if (!extra_indexes.empty() && !pip_config_sets("extra-index-url")) {
      set_default("PIP_EXTRA_INDEX_URL", extra_indexes);
    }

    // These are uv's older variables. The newer UV_DEFAULT_INDEX would win over a step's own --index-url.
    if (!step_sets("UV_DEFAULT_INDEX")) set_default("UV_INDEX_URL", index);
    set_default("UV_EXTRA_INDEX_URL", extra_indexes);

    // A stack is a TOML description of an image. Its package versions were resolved against the site's
    // indexes, so its installs must use them even if the base image configures other indexes. The stack's
    // scripts read this file for that purpose.
    if (step_configures_pip_or_uv()) {
      add_file(RootPath(kit_names::kSiteIndexesFile).name(), index + "\n" + extra_indexes + "\n");
    }
  }

  // pip ignores an index without TLS unless the index's host is declared as trusted.
  void configure_pip_trusted_hosts() {
    std::vector<std::string> indexes = settings_.python_extra_indexes;
    indexes.push_back(settings_.python_index);

    std::vector<std::string> hosts;
    for (const std::string& index : indexes) {
      const Url url(index);
      if (url.scheme == "http") hosts.push_back(url.host);
    }
    if (hosts.empty()) return;

    const std::string steps_hosts = step_variable("PIP_TRUSTED_HOST");
    if (!steps_hosts.empty()) hosts.push_back(steps_hosts);
    set("PIP_TRUSTED_HOST", join(hosts, " "));
  }

  void configure_conda() {
    if (!step_sets("CONDA_CHANNEL_ALIAS") && !step_sets("MAMBA_CHANNEL_ALIAS")) {
      set_default("CONDA_CHANNEL_ALIAS", settings_.conda_channel_alias);
      set_default("MAMBA_CHANNEL_ALIAS", settings_.conda_channel_alias);
    }

    // The script that installs conda packages for a stack reads this variable.
    const std::map<std::string, std::string>& mirrors = settings_.conda_mirrors;
    if (mirrors.contains("conda-forge")) {
      set_default(kit_names::kCondaForgeVariable, mirrors.at("conda-forge"));
    }

    if (mirrors.empty() || step_sets("CONDARC")) return;
    std::string condarc = "custom_multichannels:\n";
    for (const auto& [channel, url] : mirrors) condarc += fmt::format("  \"{}\": [\"{}\"]\n", channel, url);
    set("CONDARC", add_file("condarc.yaml", condarc));
  }

  void configure_sccache() {
    if (settings_.sccache.empty()) return;
    for (const auto& [name, value] : settings_.sccache) set_default(name, value);
    // Tells the compile scripts of stacks that a remote compiler cache exists.
    set_default(kit_names::kRemoteCacheVariable, "1");
  }

  const Settings& settings_;
  const ReadStepFile& read_step_file_;
  std::map<std::string, std::string> step_env_;
  std::string ca_bundle_path_;  // inside the step; empty if the host and the site have no CA certificates
  StepSettings result_;
};

}  // namespace

StepSettings settings_for_step(const Settings& settings, const std::vector<std::string>& env,
                               const ReadStepFile& read_step_file) {
  return StepSettingsBuilder(settings, env, read_step_file).build();
}

}  // namespace slipway::site
