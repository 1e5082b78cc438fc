#pragma once

// The flags of `slipway build`, which `plan` and `jobs` accept too. `worker` and `check` accept a subset.
// The flags are spelt as in `docker buildx build` wherever buildx has an equivalent.

#include <map>
#include <string>
#include <vector>

#include "cli/arguments.hpp"
#include "cli/attestation_flags.hpp"
#include "cli/slim_flags.hpp"
#include "driver/request.hpp"
#include "events/listener.hpp"

namespace slipway::cli {

// With --targets, this text in a tag or an output stands for each target's name.
constexpr const char* kTargetPlaceholder = "{target}";

// The data members hold the flags as the user wrote them. An empty string means that a flag is absent.
struct BuildFlags {
  void declare(Arguments& arguments);
  // Declares only the flags of `slipway worker`, which builds one stage as a cluster job. A worker reads
  // everything else from a description of the build that the submitting process has saved.
  void declare_worker_flags(Arguments& arguments);
  // Declares the flags that `slipway bake` applies to all targets, and that have no attribute in a bake file.
  void declare_bake_flags(Arguments& arguments);

  // These functions convert the flags to typed values. A malformed or unsupported flag is an input error.
  // The functions may read environment variables, but open no file and have no side effect.
  driver::BuildRequest request() const;
  driver::HostRequest host_request() const;
  plan::Options plan_options() const;

  // The mode for make_progress(). --quiet overrides --progress, which overrides --debug.
  std::string progress_mode() const;
  // Only --debug shows a stack's internal steps.
  events::InternalSteps internal_steps() const {
    return debug ? events::InternalSteps::Shown : events::InternalSteps::Hidden;
  }
  // Whether the file is only to be linted, and not built.
  bool asks_for_check() const;

  // What to build.
  std::string context = ".";
  std::string file;
  std::string target;
  std::vector<std::string> targets;
  std::vector<std::string> platforms;
  std::vector<std::string> build_args;
  std::vector<std::string> build_contexts;
  std::vector<std::string> labels;
  bool locked = false;
  bool pull = false;
  bool check = false;

  // How steps run.
  std::string network = "default";
  std::vector<std::string> extra_hosts;
  std::string shm_size;
  std::vector<std::string> ulimits;
  std::vector<std::string> secrets;
  std::vector<std::string> ssh;
  std::vector<std::string> build_env;
  std::string memory;
  std::string cpus;
  std::string executor = "local";
  std::string nodes;
  bool resume = false;
  bool fail_fast = false;
  bool preflight = false;

  // Caching.
  bool no_cache = false;
  std::vector<std::string> no_cache_filters;
  std::vector<std::string> cache_from;
  std::vector<std::string> cache_to;
  bool no_compile_cache = false;
  std::string verify_compiles;

  // What happens to the result.
  std::vector<std::string> tags;
  std::vector<std::string> outputs;
  std::vector<std::string> annotations;
  AttestationFlags attestations;
  SlimFlags slim;
  std::string layers;
  std::string max_layer_size;
  std::string audit_gpus;
  std::string waivers;
  bool push = false;
  bool load = false;

  // Progress and reports. The command handles these flags itself, so they are not a part of the request.
  std::string progress = "auto";
  bool quiet = false;
  bool debug = false;
  std::string trace_file;
  std::string iid_file;
  std::string metadata_file;

  // Flags that exist only for compatibility with Docker.
  std::string builder;
  bool remove_containers = false;                                     // never read
  std::map<std::string, std::vector<std::string>> unsupported_flags;  // the values, by the flag's name

 private:
  void declare_main_flags(Arguments& arguments);
  void declare_step_flags(Arguments& arguments);
  void declare_scheduling_flags(Arguments& arguments);
  void declare_image_flags(Arguments& arguments);
  void declare_result_flags(Arguments& arguments);

  exporter::Options exporter_options() const;
  void add_targets(driver::BuildRequest& request) const;
};

}  // namespace slipway::cli
