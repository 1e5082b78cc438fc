#include "site/settings.hpp"

#include <algorithm>
#include <array>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "base/toml.hpp"
#include "base/units.hpp"
#include "base/url.hpp"
#include "site/certificates.hpp"

namespace slipway::site {
namespace {

struct ProxyVariable {
  const char* name;
  std::string Proxies::*value;
};
constexpr std::array<ProxyVariable, 5> kProxyVariables = {{{"http_proxy", &Proxies::http},
                                                           {"https_proxy", &Proxies::https},
                                                           {"ftp_proxy", &Proxies::ftp},
                                                           {"all_proxy", &Proxies::all},
                                                           {"no_proxy", &Proxies::no_proxy}}};

// Text that can stand in a list, a quoted string or a line of any client's configuration.
bool is_word(std::string_view text) {
  return !text.empty() &&
         std::ranges::all_of(text, [](char c) { return c > ' ' && c < '\x7f' && c != '"' && c != '\\'; });
}

bool is_url(const std::string& text, const std::vector<std::string>& schemes = {"http", "https"}) {
  const Url url(text);
  return is_word(text) && !url.host.empty() && std::ranges::find(schemes, url.scheme) != schemes.end();
}

constexpr const char* kUrlRemedy =
    "write it as \"https://host/path\", with spaces, quotes and other special characters percent-encoded";

std::string read_url(const TomlValue& value) {
  if (!is_url(value.text())) throw value.error("this is not an http or https URL").remedy(kUrlRemedy);
  return value.text();
}

std::vector<std::string> read_urls(const TomlValue& list) {
  std::vector<std::string> urls;
  for (const auto& item : list.items()) urls.push_back(read_url(item));
  return urls;
}

std::string read_authorities(const TomlValue& list) {
  std::string text;
  for (const auto& item : list.items()) {
    try {
      text += read_certificates(item.path());
    } catch (const Error& error) {
      throw item.error(error.what()).remedy(error.remedy());
    }
  }
  return text;
}

Proxies host_proxies() {
  Proxies proxies;
  for (const auto& [name, value] : kProxyVariables) {
    proxies.*value = environment_variable(name).value_or(environment_variable(upper(name)).value_or(""));
  }
  return proxies;
}

std::string read_proxy(const TomlValue* value) {
  if (value == nullptr) return "";
  if (!is_url(value->text(), {"http", "https", "socks4", "socks4a", "socks5", "socks5h"})) {
    throw value->error("this is not the URL of a proxy").remedy("write it as \"http://host:port\"");
  }
  return value->text();
}

Proxies read_proxies(const TomlValue& table) {
  table.allow({"http", "https", "ftp", "all", "no_proxy"});
  std::vector<std::string> direct;
  if (const auto* list = table.find("no_proxy")) {
    for (const auto& host : list->items()) {
      if (!is_word(host.text())) throw host.error("this is not a host name").remedy("write one host an item");
      direct.push_back(host.text());
    }
  }
  return {read_proxy(table.find("http")), read_proxy(table.find("https")), read_proxy(table.find("ftp")),
          read_proxy(table.find("all")), join(direct, ",")};
}

void read_apt(const TomlValue& table, Settings& settings) {
  table.allow({"mirrors", "bootstrap_sources"});
  if (const auto* file = table.find("bootstrap_sources")) {
    settings.bootstrap_sources = file->path();
    if (std::error_code ignored; !fs::is_regular_file(settings.bootstrap_sources, ignored)) {
      throw file->error("there is no file " + quote(settings.bootstrap_sources.string()))
          .remedy("name an apt sources file; a relative path starts at the directory of the settings file");
    }
  }
  const auto* mirrors = table.find("mirrors");
  if (mirrors == nullptr) return;
  for (const auto& mirror : mirrors->members()) {
    if (!is_url(mirror.key())) throw mirror.key_error("this is not an http or https URL").remedy(kUrlRemedy);
    settings.apt_mirrors.push_back({with_final_slash(mirror.key()), with_final_slash(read_url(mirror))});
  }
  std::ranges::stable_sort(settings.apt_mirrors, std::greater(),
                           [](const Mirror& m) { return m.from.size(); });
}

void read_git(const TomlValue& table, Settings& settings) {
  table.allow({"mirrors"});
  const auto* mirrors = table.find("mirrors");
  if (mirrors == nullptr) return;
  for (const auto& mirror : mirrors->members()) {
    if (!is_word(mirror.key()) || !is_word(mirror.text())) {
      throw mirror.key_error("a git mirror needs the beginnings of two URLs")
          .remedy(R"(write it as "https://origin/" = "https://mirror/path/")");
    }
    settings.git_mirrors.push_back({mirror.key(), mirror.text()});
  }
}

void read_python(const TomlValue& table, Settings& settings) {
  table.allow({"index", "extra_indexes"});
  if (const auto* index = table.find("index")) settings.python_index = read_url(*index);
  if (const auto* list = table.find("extra_indexes")) settings.python_extra_indexes = read_urls(*list);
}

void read_conda(const TomlValue& table, Settings& settings) {
  table.allow({"channel_alias", "mirrors"});
  if (const auto* alias = table.find("channel_alias")) settings.conda_channel_alias = read_url(*alias);
  const auto* mirrors = table.find("mirrors");
  if (mirrors == nullptr) return;
  for (const auto& mirror : mirrors->members()) {
    if (!is_word(mirror.key()) || mirror.key().find(':') != std::string::npos) {
      throw mirror.key_error("this is not the name of a channel").remedy("write a name such as conda-forge");
    }
    settings.conda_mirrors[mirror.key()] = read_url(mirror);
  }
}

void read_sccache(const TomlValue& table, Settings& settings) {
  table.allow({"bucket", "endpoint", "region", "s3_key_prefix", "s3_no_credentials", "s3_use_ssl",
               "gcs_bucket", "gcs_key_prefix", "gcs_rw_mode", "redis_endpoint", "webdav_endpoint",
               "webdav_key_prefix"});
  for (const auto& setting : table.members())
    settings.sccache["SCCACHE_" + upper(setting.key())] = setting.word();
}

void read_registries(const TomlValue& table, Settings& settings) {
  for (const auto& entry : table.members()) {
    if (!is_word(entry.key()) || Url(entry.key()).host != entry.key()) {
      throw entry.key_error("this is not the host of a registry")
          .remedy(R"(write it as [registry."host"] or [registry."host:port"])");
    }
    entry.allow({"mirrors", "plain_http"});
    RegistrySettings& registry = settings.registries[lower(entry.key())];
    if (const auto* mirrors = entry.find("mirrors")) registry.mirrors = read_urls(*mirrors);
    if (const auto* plain = entry.find("plain_http")) registry.plain_http = plain->boolean();
  }
}

void read_build(const TomlValue& table, Settings& settings) {
  table.allow({"env_names"});
  const auto* names = table.find("env_names");
  for (const TomlValue& name : names == nullptr ? std::vector<TomlValue>() : names->items())
    settings.build_env.push_back(name.text());
}

void read_store(const TomlValue& table, Settings& settings) {
  table.allow({"max_size"});
  if (const auto* size = table.find("max_size")) {
    settings.store_budget = parse_size(size->word());
    if (!settings.store_budget) throw size->error("this is not a size").remedy(R"(write it as "200GB")");
  }
}

void read_slurm(const TomlValue& table, SlurmSettings& slurm) {
  const std::vector<std::string> passed_on{"partition", "account",    "qos",
                                           "time",      "constraint", "reservation"};
  std::vector<std::string> keys{"options", "cpus", "memory", "min_seconds", "folder", "program"};
  keys.insert(keys.end(), passed_on.begin(), passed_on.end());
  table.allow(keys);
  for (const std::string& key : passed_on) {
    if (const auto* value = table.find(key)) slurm.options.push_back("--" + key + "=" + value->word());
  }

  const auto* options = table.find("options");
  for (const TomlValue& option : options == nullptr ? std::vector<TomlValue>() : options->items()) {
    if (!option.text().starts_with("--"))
      throw option.error("this is not a long option of sbatch").remedy(R"(write it as "--name=value")");
    slurm.options.push_back(option.text());
  }
  const auto count = [&](const char* key, int64_t least, int64_t otherwise) {
    const auto* value = table.find(key);
    if (value != nullptr && (value->integer() < least || value->integer() > 1'000'000))
      throw value->error("this is out of range")
          .remedy("write a number from " + std::to_string(least) + " to a million");
    return value == nullptr ? otherwise : value->integer();
  };
  slurm.cpus = static_cast<unsigned>(count("cpus", 1, slurm.cpus));
  slurm.min_seconds = static_cast<double>(count("min_seconds", 0, static_cast<int64_t>(slurm.min_seconds)));
  if (const auto* size = table.find("memory")) {
    slurm.memory = parse_size(size->word());
    if (slurm.memory.value_or(0) < 64 * kMiB)
      throw size->error("this is not a job's memory").remedy(R"(write it as "240GiB")");
  }
  if (const auto* directory = table.find("folder")) slurm.directory = fs::absolute(directory->path());
  if (const auto* program = table.find("program")) slurm.program = fs::absolute(program->path());
}

Settings read_settings(const TomlValue& file) {
  file.expect_schema(1);
  file.allow({"schema", "ca_certificates", "proxy", "apt", "git", "python", "conda", "sccache", "registry",
              "build", "store", "slurm"});
  Settings settings;
  if (const auto* list = file.find("ca_certificates")) settings.ca_certificates = read_authorities(*list);
  const auto* proxy = file.find("proxy");
  settings.proxies = proxy == nullptr ? host_proxies() : read_proxies(*proxy);
  if (const auto* table = file.find("apt")) read_apt(*table, settings);
  if (const auto* table = file.find("git")) read_git(*table, settings);
  if (const auto* table = file.find("python")) read_python(*table, settings);
  if (const auto* table = file.find("conda")) read_conda(*table, settings);
  if (const auto* table = file.find("sccache")) read_sccache(*table, settings);
  if (const auto* table = file.find("registry")) read_registries(*table, settings);
  if (const auto* table = file.find("build")) read_build(*table, settings);
  if (const auto* table = file.find("store")) read_store(*table, settings);
  if (const auto* table = file.find("slurm")) read_slurm(*table, settings.slurm);
  return settings;
}

std::optional<fs::path> default_file() {
  if (const auto directory = environment_variable("XDG_CONFIG_HOME"))
    return fs::path(*directory) / "slipway/config.toml";
  if (const auto home = environment_variable("HOME")) return fs::path(*home) / ".config/slipway/config.toml";
  return std::nullopt;
}

}  // namespace

std::vector<std::string> Proxies::variables() const {
  std::vector<std::string> result;
  for (const auto& [name, value] : kProxyVariables) {
    if ((this->*value).empty()) continue;
    result.push_back(name + ("=" + this->*value));
    result.push_back(upper(name) + "=" + this->*value);
  }
  return result;
}

Settings Settings::load() {
  std::error_code ignored;
  if (const auto file = environment_variable("SLIPWAY_CONFIG")) {
    if (fs::exists(*file, ignored) && !fs::is_directory(*file, ignored)) return load(*file);
    throw Error(Fault::Input, "SLIPWAY_CONFIG names " + quote(*file) + ", which is not a file")
        .remedy("correct the variable, or unset it");
  }
  if (const auto file = default_file(); file && fs::exists(*file, ignored)) return load(*file);
  Settings settings;
  settings.proxies = host_proxies();
  return settings;
}

Settings Settings::load(const fs::path& file) {
  try {
    return read_settings(TomlValue::read(file));
  } catch (const Error& error) {
    // The line will be shown, and may hold a password.
    Place place = error.place().value_or(Place{.file = file.string()});
    place.text = mask_credentials(place.text);
    throw Error(error.fault(), mask_credentials(error.what())).at(place).remedy(error.remedy());
  }
}

std::vector<std::string> Settings::secrets() const {
  std::vector<std::string> urls = python_extra_indexes;
  urls.insert(urls.end(), {proxies.http, proxies.https, proxies.ftp, proxies.all});
  urls.insert(urls.end(), {python_index, conda_channel_alias});
  for (const auto& mirror : apt_mirrors) urls.push_back(mirror.to);
  for (const auto& mirror : git_mirrors) urls.push_back(mirror.to);
  for (const auto& setting : sccache) urls.push_back(setting.second);
  for (const auto& [channel, url] : conda_mirrors) urls.push_back(url);
  for (const auto& [host, registry] : registries) {
    urls.insert(urls.end(), registry.mirrors.begin(), registry.mirrors.end());
  }
  std::vector<std::string> found;
  for (const auto& url : urls) {
    for (auto& secret : Url(url).secrets()) {
      if (std::ranges::find(found, secret) == found.end()) found.push_back(std::move(secret));
    }
  }
  return found;
}

const std::string& Settings::trusted_certificates() const {
  return trusted_->get([this] { return merge_certificates({host_certificates(), ca_certificates}); });
}

}  // namespace slipway::site
