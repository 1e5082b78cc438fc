#include "site/step_settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"
#include "base/url.hpp"
#include "site/apt_config.hpp"
#include "site/certificates.hpp"

namespace slipway::site {
namespace {

// A variable that names a bundle, and the one that its client would read if it were unset.
struct BundleVariable {
  const char* name;
  const char* hides;
};
constexpr std::array<BundleVariable, 9> kBundleVariables = {{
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

// Whether an INI text gives `key` a value.
bool sets_key(std::string_view text, std::string_view key) {
  return std::ranges::any_of(split(text, '\n'), [&](const std::string& line) {
    return replace_all(trim(line.substr(0, line.find_first_of("=:"))), "_", "-") == key;
  });
}

// Gathers the settings of one step, a client at a time.
class Gatherer {
 public:
  Gatherer(const Settings& settings, const std::vector<std::string>& env, const ReadStepFile& read)
      : settings_(settings), read_(read) {
    for (const auto& entry : env) {
      Cut variable = cut(entry, '=');
      own_[variable.before] = variable.after.value_or("");
    }
  }

  StepSettings gather() && {
    if (!settings_.trusted_certificates().empty()) {
      add_bundle();
      configure_wget();
      configure_dnf();
    }
    configure_proxies();
    configure_apt();
    configure_git();
    configure_python();
    configure_conda();
    for (const auto& [name, value] : settings_.sccache) offer(name, value);
    if (!settings_.sccache.empty()) offer("SLIPWAY_REMOTE_CACHE", "1");
    return std::move(result_);
  }

 private:
  void set(const std::string& name, const std::string& value) { result_.env.push_back(name + "=" + value); }

  void offer(const std::string& name, const std::string& value) {
    if (!value.empty() && !own_.contains(name)) set(name, value);
  }

  std::string add_file(const std::string& name, std::string content) {
    result_.files.push_back({.name = name, .content = std::move(content)});
    return fmt::format("{}/{}", kSiteDirectory, name);
  }

  std::string own(const std::string& name, const std::string& otherwise = "") const {
    const auto found = own_.find(name);
    return found == own_.end() ? otherwise : found->second;
  }

  std::optional<std::string> read_absolute(std::string_view path) const {
    return path.starts_with('/') ? read_(RootPath(path)) : std::nullopt;
  }

  // A bundle that the step names is merged into ours. What cannot be merged, such as "false" or the path of
  // a secret mount, stays as it is, and no variable is set that would hide it.
  void add_bundle() {
    std::vector<std::string> texts;
    for (const auto path : kSystemBundles) {
      auto text = read_absolute(path);
      if (!text) continue;
      texts.push_back(std::move(*text));
      break;
    }
    std::vector<std::string> names;
    std::map<std::string, bool> left;
    for (const auto& [name, hides] : kBundleVariables) {
      auto text = read_absolute(own(name));
      left[name] = own_.contains(name) ? !text : left[hides];
      if (text) texts.push_back(std::move(*text));
      if (!left[name]) names.emplace_back(name);
    }
    std::vector<std::string_view> all = {settings_.trusted_certificates()};
    all.insert(all.end(), texts.begin(), texts.end());
    bundle_ = add_file("ca-bundle.pem", merge_certificates(all));
    for (const auto& name : names) set(name, bundle_);
  }

  // Ours takes the place of the system's file, so it repeats that, whose lines then win.
  void configure_wget() {
    const auto system = read_absolute(own("SYSTEM_WGETRC", "/etc/wgetrc"));
    if (!system && own_.contains("SYSTEM_WGETRC")) return;
    set("SYSTEM_WGETRC", add_file("wgetrc", "ca_certificate = " + bundle_ + "\n" + system.value_or("")));
  }

  void configure_dnf() {
    for (const std::string_view path : {"/etc/dnf/dnf.conf", "/etc/yum.conf"}) {
      const auto text = read_absolute(path);
      if (!text) continue;
      if (sets_key(*text, "sslcacert")) return;
      const std::string line = "sslcacert=" + bundle_ + "\n";
      const size_t section = ("\n" + *text).find("\n[main]");
      const size_t end = text->find('\n', section);
      if (end != std::string::npos) {
        result_.insertions.push_back({RootPath(path), end + 1, line});
      } else {
        const std::string opening = section == std::string::npos ? "\n[main]\n" : "\n";
        result_.insertions.push_back({RootPath(path), text->size(), opening + line});
      }
      return;
    }
  }

  void configure_proxies() {
    for (auto& variable : settings_.proxies.variables()) {
      const std::string name = cut(variable, '=').before;
      if (!own_.contains(lower(name)) && !own_.contains(upper(name)))
        result_.env.push_back(std::move(variable));
    }
  }

  // apt reads this file before /etc/apt, so what the image says there wins.
  void configure_apt() {
    AptConfig config = apt_config(settings_.apt_mirrors, bundle_, kSiteDirectory);
    // A bootstrapped base has the host's own mirror, and that may be a snapshot whose indexes have expired.
    if (read_absolute("/etc/apt/sources.list.d/debian.sources")) config.text += host_apt_date_checks();
    if (config.text.empty()) return;
    if (const std::string path = own("APT_CONFIG"); !path.empty()) {
      const auto text = read_absolute(path);
      if (!text) return;
      config.text += *text;
    }
    set("APT_CONFIG", add_file("apt.conf", config.text));
    result_.files.insert(result_.files.end(), config.methods.begin(), config.methods.end());
  }

  // This is how `git -c` passes settings on. GIT_CONFIG_COUNT would need git 2.31, as does the form with two
  // quoted words, which only a key with an equals sign needs.
  void configure_git() {
    std::vector<std::string> words;
    for (const auto& [from, to] : settings_.git_mirrors) {
      const std::string key = "url." + to + ".insteadOf";
      words.push_back(key.find('=') == std::string::npos
                          ? shell_quote(fmt::format("{}={}", key, from))
                          : fmt::format("{}={}", shell_quote(key), shell_quote(from)));
    }
    if (words.empty()) return;
    if (const std::string theirs = own("GIT_CONFIG_PARAMETERS"); !theirs.empty()) words.push_back(theirs);
    set("GIT_CONFIG_PARAMETERS", join(words, " "));
  }

  // A variable would win over pip's files.
  bool pip_files_set(std::string_view key) const {
    const std::string home = own("HOME", "/root");
    const std::array<std::string, 5> paths = {own("PIP_CONFIG_FILE"), "/etc/pip.conf",
                                              "/etc/xdg/pip/pip.conf", home + "/.config/pip/pip.conf",
                                              home + "/.pip/pip.conf"};
    return std::ranges::any_of(
        paths, [&](const auto& path) { return sets_key(read_absolute(path).value_or(""), key); });
  }

  // uv gets its older variables, since UV_DEFAULT_INDEX would win over a step's own --index-url.
  void configure_python() {
    const std::string& index = settings_.python_index;
    std::vector<std::string> indexes = settings_.python_extra_indexes;
    const std::string extra = join(indexes, " ");
    if (!index.empty() && !pip_files_set("index-url")) offer("PIP_INDEX_URL", index);
    if (!extra.empty() && !pip_files_set("extra-index-url")) offer("PIP_EXTRA_INDEX_URL", extra);
    if (!own_.contains("UV_DEFAULT_INDEX")) offer("UV_INDEX_URL", index);
    offer("UV_EXTRA_INDEX_URL", extra);
    // A stack is locked against the site's indexes, so its installs take those over its base's.
    const auto is_installers = [](const auto& own) {
      return own.first.starts_with("PIP_") || own.first.starts_with("UV_");
    };
    if (std::ranges::any_of(own_, is_installers) || pip_files_set("index-url"))
      add_file("python-indexes", index + "\n" + extra + "\n");

    // pip ignores an index without TLS unless its host is named.
    std::vector<std::string> plain_hosts;
    indexes.push_back(index);
    for (const auto& text : indexes) {
      if (const Url url(text); url.scheme == "http") plain_hosts.push_back(url.host);
    }
    if (plain_hosts.empty()) return;
    if (const std::string theirs = own("PIP_TRUSTED_HOST"); !theirs.empty()) plain_hosts.push_back(theirs);
    set("PIP_TRUSTED_HOST", join(plain_hosts, " "));
  }

  void configure_conda() {
    if (!own_.contains("CONDA_CHANNEL_ALIAS") && !own_.contains("MAMBA_CHANNEL_ALIAS")) {
      offer("CONDA_CHANNEL_ALIAS", settings_.conda_channel_alias);
      offer("MAMBA_CHANNEL_ALIAS", settings_.conda_channel_alias);
    }
    if (settings_.conda_mirrors.contains("conda-forge"))
      offer("SLIPWAY_CONDA_FORGE", settings_.conda_mirrors.at("conda-forge"));
    if (settings_.conda_mirrors.empty() || own_.contains("CONDARC")) return;
    std::string text = "custom_multichannels:\n";
    for (const auto& [name, url] : settings_.conda_mirrors)
      text += fmt::format("  \"{}\": [\"{}\"]\n", name, url);
    set("CONDARC", add_file("condarc.yaml", text));
  }

  const Settings& settings_;
  const ReadStepFile& read_;
  std::map<std::string, std::string> own_;
  std::string bundle_;  // its path; empty if the host and the site trust nobody
  StepSettings result_;
};

}  // namespace

StepSettings settings_for_step(const Settings& settings, const std::vector<std::string>& env,
                               const ReadStepFile& read) {
  return Gatherer(settings, env, read).gather();
}

}  // namespace slipway::site
