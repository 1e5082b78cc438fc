#pragma once

// The options of a build command, as typed values.
// The command line is parsed into a request once. Making a request reads no file and starts no process.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cache/location.hpp"
#include "driver/attest/attestation_request.hpp"
#include "driver/credentials.hpp"
#include "driver/slim/slim_request.hpp"
#include "exporter/exporter.hpp"
#include "gpu/target.hpp"
#include "plan/planner.hpp"

namespace slipway::driver {

// The settings that concern the host that runs steps, and not the image. None of them is in a cache key.
// A worker (a process that builds one stage on a cluster node) gets these values from its own command line.
struct HostRequest {
  std::optional<uint64_t> memory;  // in bytes
  std::optional<unsigned> cpus;
  std::vector<std::string> build_env;  // "NAME=value"
  std::vector<SecretSource> secrets;
  std::vector<SshSource> ssh;
  bool caches_compiles = true;  // false after --no-compile-cache
  double verified_percent = 0;  // --verify-compiles, from 0 to 100
};

// Where the expensive stages run: on this host, or each as a job on a cluster.
enum class Executor {
  Local,
  Slurm,
  External,  // a scheduler that the user feeds with the output of `slipway jobs`
};

// How the image's files are divided into layers.
enum class LayerMode { ByStep, ByPackage };

// A "front end" loads the build file, which is a Dockerfile or a stack (a TOML description of an image).
struct BuildRequest {
  std::string context = ".";  // a directory, a git address, a URL, or "-" for standard input
  std::string file;           // empty: the stack or Dockerfile in the context
  std::optional<std::string> inline_dockerfile;  // a Dockerfile's text, in place of `file`
  std::map<std::string, std::string> named_contexts;
  bool pull = false;
  bool locked = false;          // --locked: fail if the stack's lock file is missing or stale
  bool preflight_only = false;  // --preflight
  plan::Options plan;
  std::vector<std::string> target_patterns;  // --targets; these take the place of plan.targets

  HostRequest host;
  bool resume = false;
  bool fail_fast = false;
  cache::Locations caches;
  Executor executor = Executor::Local;
  std::optional<unsigned> nodes;  // --nodes

  exporter::Options outputs;
  // Set with --targets. Returns `outputs`, with the target's name in place of each "{target}".
  std::function<exporter::Options(const std::string&)> outputs_of_target;
  AttestationRequest attestations;
  SlimRequest slim;                                    // without GPUs: the front end's default
  std::optional<LayerMode> layers;                     // unset: the front end's default
  std::optional<std::vector<gpu::Target>> audit_gpus;  // unset: the front end's default
  // The file of audit findings that the user accepts.
  fs::path waivers;  // empty: the front end's default

  // One warning for each flag of buildx that is accepted, but has no effect.
  std::vector<Warning> flag_warnings;
};

// One of the builds of a command that has several build files or sets of options.
struct NamedRequest {
  std::string name;
  BuildRequest request;
};

}  // namespace slipway::driver
