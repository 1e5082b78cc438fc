#pragma once

// The site settings: how this company, lab or cluster reaches the network, and how it submits Slurm jobs.
// They come from the user's config.toml, which docs/site-settings.md describes.
// Site settings are in no cache key and no image, so a Dockerfile gives the same result at every site.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "base/once.hpp"

namespace slipway::site {

// A URL that starts with `from` is fetched with `to` in place of that prefix.
struct Mirror {
  std::string from;
  std::string to;
};

// The URLs of proxies, by protocol. An empty string means no proxy.
struct Proxies {
  std::string http;
  std::string https;
  std::string ftp;
  std::string all;       // for a protocol without a proxy of its own
  std::string no_proxy;  // hosts that are reached directly, separated by commas

  // Reads http_proxy and its relatives. The lower-case variable wins over the upper-case variable.
  static Proxies from_environment();
  // The "NAME=value" entries for a program, in both letter cases, because programs differ in which they read.
  std::vector<std::string> variables() const;
};

struct RegistrySettings {
  std::vector<std::string> mirrors;  // URLs that a pull tries, in order, before the registry itself
  bool plain_http = false;           // whether the registry speaks HTTP without TLS
};

struct SlurmSettings {
  std::vector<std::string> options;  // long options for sbatch, such as "--partition=build"
  unsigned cpus = 32;                // the most CPUs that a job asks for
  std::optional<uint64_t> memory;    // the most bytes of memory that a job asks for
  double min_seconds = 60;           // a stage that is known to take less time is built without a job
  unsigned nodes = 8;                // the most nodes that a stage gets without --nodes
  double seconds_per_node = 300;     // the recorded compile time that earns a stage one node
  fs::path directory;                // holds logs and secrets, and must be visible on all nodes
  fs::path program;                  // the path of Slipway on the nodes
};

// Each node of a stage keeps reading from all the others, so the load on the shared cache grows quickly.
constexpr unsigned kMostNodesOfStage = 256;

// Several threads may read one Settings object at the same time.
struct Settings {
  // Loads $SLIPWAY_CONFIG, which must exist if it is set. Otherwise loads slipway/config.toml from the user's
  // configuration directory, or returns the defaults if that file is absent.
  static Settings load();
  // Any mistake in the file is an input error. Without a [proxy] table, the environment's proxies are used.
  static Settings load(const fs::path& file);

  // The passwords and tokens in the URLs of the settings, which logs must hide.
  std::vector<std::string> secrets() const;
  // A PEM bundle of the host's CA certificates and `ca_certificates`. The host's files are read on first use.
  const std::string& trusted_certificates() const;

  std::string ca_certificates;  // the site's own CAs, in PEM form
  Proxies proxies;
  std::vector<Mirror> apt_mirrors;  // sorted with the longest `from` first; both URLs end in a slash
  fs::path bootstrap_sources;       // apt sources for creating a Debian base image; empty means the host's
  std::vector<Mirror> git_mirrors;
  std::string python_index;
  std::vector<std::string> python_extra_indexes;
  std::string conda_channel_alias;                     // the URL under which channels are found by name
  std::map<std::string, std::string> conda_mirrors;    // from a channel's name to its URL
  std::map<std::string, std::string> sccache;          // SCCACHE_* variables for a remote compiler cache
  std::vector<std::string> build_env;                  // further names or patterns that --build-env may set
  bool compile_cache = true;                           // false turns the compile cache off on this host
  std::optional<uint64_t> store_budget;                // the size limit in bytes for local images and caches
  std::map<std::string, RegistrySettings> registries;  // by "host" or "host:port", in lower case
  SlurmSettings slurm;

 private:
  // Held by pointer, so that Settings can be copied. The copies share the bundle.
  std::shared_ptr<Once<std::string>> trusted_certificates_ = std::make_shared<Once<std::string>>();
};

}  // namespace slipway::site
