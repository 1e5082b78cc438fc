#pragma once

#include <map>
#include <string>
#include <vector>

#include "build/options.hpp"
#include "cache/location.hpp"
#include "cli/command.hpp"
#include "exporter/exporter.hpp"
#include "plan/planner.hpp"
#include "site/settings.hpp"

namespace slipway::cli {

// The flags of `build`, as written, and what they mean to each part. A malformed one is an input error.
struct BuildFlags {
  void declare(Arguments& arguments);
  // Those that are about this host and not about the image, which are all that a worker takes.
  void declare_for_host(Arguments& arguments);

  plan::Options plan_options() const;
  // This process keeps to the cores of the budget from here on.
  build::Options build_options(const site::Settings& settings) const;
  exporter::Options export_options() const;
  std::map<std::string, std::string> named_contexts() const;
  cache::Locations caches() const;
  // The cache through which workers pass their results.
  cache::Location workers_cache() const;

  std::string context = ".";
  std::string file;
  std::string target;
  std::string platform;
  std::string network = "default";
  std::string progress = "auto";
  std::string executor = "local";
  std::string audit;
  std::string memory;
  std::string cpus;
  std::string trace;
  std::string layers;
  std::string max_layer_size;
  std::vector<std::string> build_env;
  std::string waivers;
  std::string iid_file;
  std::string metadata_file;
  std::vector<std::string> cache_from;
  std::vector<std::string> cache_to;
  std::vector<std::string> tags;
  std::vector<std::string> outputs;
  std::vector<std::string> build_args;
  std::vector<std::string> contexts;
  std::vector<std::string> labels;
  std::vector<std::string> secrets;
  std::vector<std::string> agents;
  std::vector<std::string> hosts;
  std::vector<std::string> no_cache_filters;
  std::map<std::string, std::vector<std::string>> unsupported;  // by flag
  bool no_cache = false;
  bool locked = false;
  bool resume = false;
  bool fail_fast = false;
  bool idle = false;  // flags that ask for what happens anyway
  bool pull = false;
  bool push = false;
  bool load = false;
  bool quiet = false;
};

// The value of a flag such as --memory.
uint64_t size_of_flag(const std::string& flag, const std::string& text);

// "default" and "host" are the host's network.
sandbox::Network parse_network(const std::string& name);

}  // namespace slipway::cli
