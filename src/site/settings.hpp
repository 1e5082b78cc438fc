#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "base/once.hpp"

namespace slipway::site {

// Addresses that begin with `from` are fetched with `to` in its place.
struct Mirror {
  std::string from;
  std::string to;
};

// Each is empty if there is none.
struct Proxies {
  std::string http;
  std::string https;
  std::string ftp;
  std::string all;
  std::string no_proxy;  // hosts that are reached directly, separated by commas

  // As "NAME=value" in both letter cases, since clients disagree on which they read.
  std::vector<std::string> variables() const;
};

struct RegistrySettings {
  std::vector<std::string> mirrors;  // URLs, to be tried in order before the registry itself
  bool plain_http = false;
};

struct SlurmSettings {
  std::vector<std::string> options;  // for sbatch

  unsigned cpus = 32;              // of a job, at most
  std::optional<uint64_t> memory;  // the same
  double min_seconds = 60;         // a stage that is known to take less is not worth a job
  fs::path directory;              // for logs and secrets, which all nodes see
  fs::path program;                // Slipway, as the nodes see it
};

// How this site reaches the network; docs/site-settings.md describes the file. Safe to share among threads.
struct Settings {
  // From $SLIPWAY_CONFIG, which must exist, else from slipway/config.toml in the user's configuration
  // directory, which need not. Without a [proxy] table, the proxies are those of this process's environment.
  static Settings load();
  static Settings load(const fs::path& file);

  // The passwords and tokens inside the URLs, as written and decoded, for logs to leave out.
  std::vector<std::string> secrets() const;
  // PEM of the authorities that the host trusts, and of the site's. Read on first use.
  const std::string& trusted_certificates() const;

  std::string ca_certificates;  // PEM
  Proxies proxies;
  std::vector<Mirror> apt_mirrors;  // longest `from` first; both end in a slash
  fs::path bootstrap_sources;       // stands in for the apt sources of the host, if set
  std::vector<Mirror> git_mirrors;
  std::string python_index;
  std::vector<std::string> python_extra_indexes;
  std::string conda_channel_alias;
  std::map<std::string, std::string> conda_mirrors;    // the channel's URL by its name
  std::map<std::string, std::string> sccache;          // variables that name a remote compiler cache
  std::vector<std::string> build_env;                  // more names that --build-env may set
  std::optional<uint64_t> store_budget;                // in bytes
  std::map<std::string, RegistrySettings> registries;  // by host, with its port if it has one
  SlurmSettings slurm;

 private:
  std::shared_ptr<Once<std::string>> trusted_ = std::make_shared<Once<std::string>>();
};

}  // namespace slipway::site
