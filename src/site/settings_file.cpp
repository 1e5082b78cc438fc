// Parses the site settings file, Slipway's TOML configuration of proxies, mirrors, CA certificates, cache
// size and Slurm jobs.
//
// Each table of the file has one function here. An unknown key is an error, so that a typo cannot silently
// send traffic past a proxy or a mirror.

#include "site/settings_file.hpp"

#include <algorithm>

#include "base/debian_snapshot.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "base/url.hpp"
#include "site/certificates.hpp"

namespace slipway::site {
namespace {

constexpr int64_t kSettingsSchema = 1;

// These two bounds catch mistakes, such as a size without its unit.
constexpr int64_t kMaxSlurmNumber = 1'000'000;
constexpr uint64_t kMinJobMemory = 64 * kMiB;

constexpr const char* kNotHttpUrl = "this is not an http or https URL";
constexpr const char* kHttpUrlRemedy =
    "write it as \"https://host/path\", with spaces, quotes and other special characters percent-encoded";

// Settings are pasted into the lists, quoted strings and configuration files of many programs.
// Visible ASCII without double quotes and backslashes is safe in all of those places.
bool needs_no_escaping(std::string_view text) {
  const auto is_safe = [](char c) { return c > ' ' && c <= '~' && c != '"' && c != '\\'; };
  return !text.empty() && std::ranges::all_of(text, is_safe);
}

bool is_url_with_scheme(const std::string& text, const std::vector<std::string>& schemes) {
  const Url url(text);
  const bool is_allowed_scheme = std::ranges::find(schemes, url.scheme) != schemes.end();
  return is_allowed_scheme && !url.host.empty() && needs_no_escaping(text);
}

bool is_valid_http_url(const std::string& text) { return is_url_with_scheme(text, {"http", "https"}); }

std::string read_url(const TomlValue& value) {
  if (!is_valid_http_url(value.text())) throw value.error(kNotHttpUrl).remedy(kHttpUrlRemedy);
  return value.text();
}

std::vector<std::string> read_urls(const TomlValue& list) {
  std::vector<std::string> urls;
  for (const TomlValue& item : list.items()) urls.push_back(read_url(item));
  return urls;
}

std::string read_ca_certificates(const TomlValue& paths) {
  std::string pem;
  for (const TomlValue& path : paths.items()) {
    try {
      pem += read_certificates(path.path());
    } catch (const Error& error) {
      // Point at the line of the settings that names the file.
      throw path.error(error.what()).remedy(error.remedy());
    }
  }
  return pem;
}

// Returns an empty string if the key is absent.
std::string read_proxy_url(const TomlValue& table, std::string_view key) {
  const TomlValue* value = table.find(key);
  if (value == nullptr) return "";
  if (!is_url_with_scheme(value->text(), {"http", "https", "socks4", "socks4a", "socks5", "socks5h"})) {
    throw value->error("this is not the URL of a proxy").remedy("write it as \"http://host:port\"");
  }
  return value->text();
}

std::string read_no_proxy(const TomlValue& list) {
  std::vector<std::string> hosts;
  for (const TomlValue& host : list.items()) {
    if (!needs_no_escaping(host.text())) {
      throw host.error("this is not a host name").remedy("write each host as a separate item of the list");
    }
    hosts.push_back(host.text());
  }
  return join(hosts, ",");
}

Proxies read_proxies(const TomlValue& table) {
  table.allow({"http", "https", "ftp", "all", "no_proxy"});
  Proxies proxies;
  if (const TomlValue* hosts = table.find("no_proxy")) proxies.no_proxy = read_no_proxy(*hosts);
  proxies.http = read_proxy_url(table, "http");
  proxies.https = read_proxy_url(table, "https");
  proxies.ftp = read_proxy_url(table, "ftp");
  proxies.all = read_proxy_url(table, "all");
  return proxies;
}

std::vector<Mirror> read_apt_mirrors(const TomlValue& table) {
  std::vector<Mirror> mirrors;
  for (const TomlValue& entry : table.members()) {
    if (!is_valid_http_url(entry.key())) throw entry.key_error(kNotHttpUrl).remedy(kHttpUrlRemedy);
    // With the final slash, ".../debian" does not match ".../debian-security".
    mirrors.push_back({.from = with_trailing_slash(entry.key()), .to = with_trailing_slash(read_url(entry))});
  }
  return mirrors;
}

void read_apt(const TomlValue& table, Settings& settings) {
  table.allow({"mirrors", "bootstrap_sources", "snapshots"});
  if (const TomlValue* sources = table.find("bootstrap_sources")) {
    settings.bootstrap_sources = sources->path();
    if (!is_file(settings.bootstrap_sources)) {
      throw sources->error("there is no file " + quote(settings.bootstrap_sources.string()))
          .remedy("name an apt sources file; a relative path starts at the directory of the settings file");
    }
  }
  if (const TomlValue* mirrors = table.find("mirrors")) settings.apt_mirrors = read_apt_mirrors(*mirrors);
  if (const TomlValue* url = table.find("snapshots")) {
    settings.apt_mirrors.push_back({.from = kSnapshotServiceUrl, .to = with_trailing_slash(read_url(*url))});
  }
  const auto length_of_original = [](const Mirror& mirror) { return mirror.from.size(); };
  std::ranges::stable_sort(settings.apt_mirrors, std::greater(), length_of_original);
}

void read_git(const TomlValue& table, Settings& settings) {
  table.allow({"mirrors"});
  const TomlValue* mirrors = table.find("mirrors");
  if (mirrors == nullptr) return;

  // git also accepts prefixes that are not URLs, such as "git@host:".
  for (const TomlValue& entry : mirrors->members()) {
    if (!needs_no_escaping(entry.key()) || !needs_no_escaping(entry.text())) {
      throw entry.key_error("a git mirror must map one URL prefix to another")
          .remedy(R"(write it as "https://origin/" = "https://mirror/path/")");
    }
    settings.git_mirrors.push_back({.from = entry.key(), .to = entry.text()});
  }
}

void read_python(const TomlValue& table, Settings& settings) {
  table.allow({"index", "extra_indexes"});
  if (const TomlValue* index = table.find("index")) settings.python_index = read_url(*index);
  if (const TomlValue* list = table.find("extra_indexes")) settings.python_extra_indexes = read_urls(*list);
}

void read_conda(const TomlValue& table, Settings& settings) {
  table.allow({"channel_alias", "mirrors"});
  if (const TomlValue* alias = table.find("channel_alias")) settings.conda_channel_alias = read_url(*alias);
  const TomlValue* mirrors = table.find("mirrors");
  if (mirrors == nullptr) return;

  for (const TomlValue& entry : mirrors->members()) {
    const std::string& channel = entry.key();
    const bool looks_like_url = channel.find(':') != std::string::npos;
    if (looks_like_url || !needs_no_escaping(channel)) {
      throw entry.key_error("this is not the name of a channel").remedy("write a name such as conda-forge");
    }
    settings.conda_mirrors[channel] = read_url(entry);
  }
}

// Each key is the name of one of sccache's environment variables, without the prefix and in lower case.
void read_sccache(const TomlValue& table, Settings& settings) {
  table.allow({"bucket", "endpoint", "region", "s3_key_prefix", "s3_no_credentials", "s3_use_ssl",
               "gcs_bucket", "gcs_key_prefix", "gcs_rw_mode", "redis_endpoint", "webdav_endpoint",
               "webdav_key_prefix"});
  for (const TomlValue& entry : table.members()) {
    settings.sccache["SCCACHE_" + upper(entry.key())] = entry.word();
  }
}

void read_registries(const TomlValue& table, Settings& settings) {
  for (const TomlValue& entry : table.members()) {
    const std::string& host = entry.key();
    const bool is_bare_host = Url(host).host == host;
    if (!is_bare_host || !needs_no_escaping(host)) {
      throw entry.key_error("this is not the host of a registry")
          .remedy(R"(write it as [registry."host"] or [registry."host:port"])");
    }

    entry.allow({"mirrors", "plain_http"});
    RegistrySettings& registry = settings.registries[lower(host)];
    if (const TomlValue* mirrors = entry.find("mirrors")) registry.mirrors = read_urls(*mirrors);
    if (const TomlValue* plain_http = entry.find("plain_http")) registry.plain_http = plain_http->boolean();
  }
}

void read_build(const TomlValue& table, Settings& settings) {
  table.allow({"env_names", "compile_cache"});
  if (const TomlValue* value = table.find("compile_cache")) settings.compile_cache = value->boolean();

  const TomlValue* names = table.find("env_names");
  if (names == nullptr) return;
  for (const TomlValue& name : names->items()) settings.build_env.push_back(name.text());
}

void read_store(const TomlValue& table, Settings& settings) {
  table.allow({"max_size"});
  const TomlValue* size = table.find("max_size");
  if (size == nullptr) return;
  settings.store_budget = parse_size(size->word());
  if (!settings.store_budget) throw size->error("this is not a size").remedy(R"(write it as "200GB")");
}

// Each of these keys becomes the sbatch option with the same name.
std::vector<std::string> sbatch_option_keys() {
  return {"partition", "account", "qos", "time", "constraint", "reservation"};
}

std::vector<std::string> read_sbatch_options(const TomlValue& table) {
  std::vector<std::string> options;
  for (const std::string& key : sbatch_option_keys()) {
    if (const TomlValue* value = table.find(key)) options.push_back("--" + key + "=" + value->word());
  }

  const TomlValue* extra_options = table.find("options");
  if (extra_options == nullptr) return options;
  for (const TomlValue& option : extra_options->items()) {
    if (!option.text().starts_with("--")) {
      throw option.error("this is not a long option of sbatch").remedy(R"(write it as "--name=value")");
    }
    options.push_back(option.text());
  }
  return options;
}

unsigned read_slurm_number(const TomlValue& value, int64_t minimum, int64_t maximum = kMaxSlurmNumber) {
  if (value.integer() < minimum || value.integer() > maximum) {
    throw value.error("this number is out of range")
        .remedy("write a number from " + std::to_string(minimum) + " to " + std::to_string(maximum));
  }
  return static_cast<unsigned>(value.integer());
}

uint64_t read_job_memory(const TomlValue& value) {
  const std::optional<uint64_t> bytes = parse_size(value.word());
  if (!bytes || *bytes < kMinJobMemory) {
    throw value.error("the memory of a job must be a size of at least " + format_memory(kMinJobMemory))
        .remedy(R"(write it as "240GiB")");
  }
  return *bytes;
}

void read_slurm(const TomlValue& table, SlurmSettings& slurm) {
  std::vector<std::string> keys{"options",          "cpus",   "memory", "min_seconds", "nodes",
                                "seconds_per_node", "folder", "program"};
  for (const std::string& key : sbatch_option_keys()) keys.push_back(key);
  table.allow(keys);

  slurm.options = read_sbatch_options(table);
  if (const TomlValue* cpus = table.find("cpus")) slurm.cpus = read_slurm_number(*cpus, /*minimum=*/1);
  if (const TomlValue* seconds = table.find("min_seconds")) {
    slurm.min_seconds = read_slurm_number(*seconds, /*minimum=*/0);
  }
  if (const TomlValue* nodes = table.find("nodes"))
    slurm.nodes = read_slurm_number(*nodes, /*minimum=*/1, kMostNodesOfStage);
  if (const TomlValue* seconds = table.find("seconds_per_node")) {
    slurm.seconds_per_node = read_slurm_number(*seconds, /*minimum=*/1);
  }
  if (const TomlValue* memory = table.find("memory")) slurm.memory = read_job_memory(*memory);
  if (const TomlValue* directory = table.find("folder")) slurm.directory = fs::absolute(directory->path());
  if (const TomlValue* program = table.find("program")) slurm.program = fs::absolute(program->path());
}

}  // namespace

Settings read_settings(const TomlValue& file) {
  // The schema is checked first, because a newer file may have keys that are unknown here.
  file.expect_schema(kSettingsSchema);
  file.allow({"schema", "ca_certificates", "proxy", "apt", "git", "python", "conda", "sccache", "registry",
              "build", "store", "slurm"});

  Settings settings;
  if (const TomlValue* paths = file.find("ca_certificates")) {
    settings.ca_certificates = read_ca_certificates(*paths);
  }

  // A [proxy] table replaces all of the environment's proxies, so an empty table means no proxy.
  if (const TomlValue* table = file.find("proxy")) {
    settings.proxies = read_proxies(*table);
  } else {
    settings.proxies = Proxies::from_environment();
  }

  if (const TomlValue* table = file.find("apt")) read_apt(*table, settings);
  if (const TomlValue* table = file.find("git")) read_git(*table, settings);
  if (const TomlValue* table = file.find("python")) read_python(*table, settings);
  if (const TomlValue* table = file.find("conda")) read_conda(*table, settings);
  if (const TomlValue* table = file.find("sccache")) read_sccache(*table, settings);
  if (const TomlValue* table = file.find("registry")) read_registries(*table, settings);
  if (const TomlValue* table = file.find("build")) read_build(*table, settings);
  if (const TomlValue* table = file.find("store")) read_store(*table, settings);
  if (const TomlValue* table = file.find("slurm")) read_slurm(*table, settings.slurm);
  return settings;
}

}  // namespace slipway::site
