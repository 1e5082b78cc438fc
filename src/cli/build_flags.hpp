#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "driver/request.hpp"

namespace slipway::cli {

// The flags of `build`, as written. The functions parse them into the driver's types, and have no side
// effect. A malformed flag is an input error.
struct BuildFlags {
  void declare(Arguments& arguments);
  // Only the flags that concern this host and not the image. A worker takes no others.
  void declare_for_host(Arguments& arguments);

  driver::BuildRequest request() const;
  driver::HostRequest host_request() const;
  plan::Options plan_options() const;
  // The --progress mode, or "quiet" under -q.
  std::string progress_mode() const { return quiet ? "quiet" : progress; }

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

}  // namespace slipway::cli
