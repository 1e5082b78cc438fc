// Finds and loads the site settings: the configuration file that names the proxies, mirrors and CA
// certificates of the user's network. Also reads the proxy variables, and lists the passwords that the
// settings hold. settings_file.cpp parses the file's tables.

#include "site/settings.hpp"

#include <algorithm>
#include <array>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "base/toml.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"
#include "site/certificates.hpp"
#include "site/settings_file.hpp"

namespace slipway::site {
namespace {

struct ProxyVariable {
  const char* name;
  std::string Proxies::*member;
};

constexpr std::array<ProxyVariable, 5> kProxyVariables = {{
    {"http_proxy", &Proxies::http},
    {"https_proxy", &Proxies::https},
    {"ftp_proxy", &Proxies::ftp},
    {"all_proxy", &Proxies::all},
    {"no_proxy", &Proxies::no_proxy},
}};

// Returns nullopt if the user has no home directory.
std::optional<fs::path> default_settings_path() {
  if (const std::optional<std::string> config_home = environment_variable("XDG_CONFIG_HOME")) {
    return fs::path(*config_home) / "slipway/config.toml";
  }
  if (const std::optional<std::string> home = environment_variable("HOME")) {
    return fs::path(*home) / ".config/slipway/config.toml";
  }
  return std::nullopt;
}

// Every value of the settings that may be a URL with credentials.
std::vector<std::string> configured_urls(const Settings& settings) {
  const Proxies& proxies = settings.proxies;
  std::vector<std::string> urls = settings.python_extra_indexes;
  urls.insert(urls.end(), {proxies.http, proxies.https, proxies.ftp, proxies.all});
  urls.insert(urls.end(), {settings.python_index, settings.conda_channel_alias});
  for (const Mirror& mirror : settings.apt_mirrors) urls.push_back(mirror.to);
  for (const Mirror& mirror : settings.git_mirrors) urls.push_back(mirror.to);
  for (const auto& [variable, value] : settings.sccache) urls.push_back(value);
  for (const auto& [channel, url] : settings.conda_mirrors) urls.push_back(url);
  for (const auto& [host, registry] : settings.registries) {
    urls.insert(urls.end(), registry.mirrors.begin(), registry.mirrors.end());
  }
  return urls;
}

}  // namespace

Proxies Proxies::from_environment() {
  Proxies proxies;
  for (const auto& [name, member] : kProxyVariables) {
    std::optional<std::string> value = environment_variable(name);
    if (!value) value = environment_variable(upper(name));
    proxies.*member = value.value_or("");
  }
  return proxies;
}

std::vector<std::string> Proxies::variables() const {
  std::vector<std::string> entries;
  for (const auto& [name, member] : kProxyVariables) {
    const std::string& value = this->*member;
    if (value.empty()) continue;
    entries.push_back(std::string(name) + "=" + value);
    entries.push_back(upper(name) + "=" + value);
  }
  return entries;
}

Settings Settings::load() {
  std::error_code ignored;
  if (const std::optional<std::string> file = environment_variable("SLIPWAY_CONFIG")) {
    // The file need not be a regular file, so /dev/null selects the defaults.
    if (fs::exists(*file, ignored) && !fs::is_directory(*file, ignored)) return load(*file);
    throw Error(Fault::Input, "SLIPWAY_CONFIG names " + quote(*file) + ", which is not a file")
        .remedy("correct the variable, or unset it");
  }

  const std::optional<fs::path> default_file = default_settings_path();
  if (default_file && fs::exists(*default_file, ignored)) return load(*default_file);

  Settings defaults;
  defaults.proxies = Proxies::from_environment();
  return defaults;
}

Settings Settings::load(const fs::path& file) {
  try {
    return read_settings(TomlValue::read(file));
  } catch (const Error& error) {
    // The faulty line is shown under the message, and may hold a password.
    SourceLocation place = error.place().value_or(SourceLocation{.file = file.string()});
    place.text = mask_credentials(place.text);
    throw Error(error.fault(), mask_credentials(error.what()))
        .at(place)
        .remedy(error.remedy())
        .kind(error.kind());
  }
}

std::vector<std::string> Settings::secrets() const {
  std::vector<std::string> distinct_secrets;
  for (const std::string& url : configured_urls(*this)) {
    for (std::string& secret : Url(url).secrets()) {
      const bool is_new = std::ranges::find(distinct_secrets, secret) == distinct_secrets.end();
      if (is_new) distinct_secrets.push_back(std::move(secret));
    }
  }
  return distinct_secrets;
}

const std::string& Settings::trusted_certificates() const {
  return trusted_certificates_->get([this] {
    return merge_certificates({host_certificates(), ca_certificates});
  });
}

}  // namespace slipway::site
