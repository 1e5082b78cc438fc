#pragma once

// How this host runs the steps of a build.
// No option here is part of a cache key. Options that can change a step's files are in plan::Options.

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/digest.hpp"
#include "cache/location.hpp"
#include "sandbox/budget.hpp"

namespace slipway::engine {

class SshAgent;

struct Options {
  bool resume = false;           // --resume: run a failed step again on top of the files that the step left
  bool fail_fast = false;        // --fail-fast: stop all stages at the first failure
  sandbox::Budget budget;        // --memory and --cpus, for all steps together
  std::vector<std::string> env;  // --build-env: "NAME=value" for every RUN
  std::map<std::string, std::string> secrets;                   // --secret: the values, by id
  std::map<std::string, std::shared_ptr<SshAgent>> ssh_agents;  // --ssh: the agents, by id

  bool caches_compiles = true;  // false after --no-compile-cache, or by the site settings
  double verified_share = 0;    // --verify-compiles: the share of hits, from 0 to 1, to compile anew

  std::optional<unsigned> nodes;  // --nodes, on the host that submits the jobs
  // Whether steps without the hint "spread" may be spread too, as after --nodes (see
  // schedule/spread_rule.hpp).
  bool spreads_unhinted_steps = false;
  // Whether the files of a failed RUN go to the shared cache, as in a cluster job.
  bool shares_failed_attempts = false;
  // Whether the Dockerfile or a build argument has a credential in a URL, which no shared cache may get.
  bool has_credential_in_url = false;

  // Identifies the Dockerfile or stack (a TOML description of an image) across builds. A build is compared
  // with the project's previous build, to say why a step runs and to find the step to resume.
  std::string project;
  // Goes before the stages' names in the progress display, where several build files may share a name.
  std::string stage_prefix;
  cache::Destinations cache_destinations;
  // The names of the build file's stages, including the stages that this build does not need.
  std::set<std::string> stage_names;
  // A hash of the --build-arg flags, which tells apart the failed runs of builds with different arguments.
  Digest build_arguments;
};

}  // namespace slipway::engine
