#pragma once

// A front end turns the user's build file into a Dockerfile, which is the engine's only input.
// The Dockerfile front end reads or fetches the file. The stack front end reads a stack (a TOML description
// of an image), records exact versions in the stack's lock file, and generates the Dockerfile.

#include <memory>
#include <optional>
#include <set>

#include "dockerfile/dockerfile.hpp"
#include "driver/attest/dependencies.hpp"
#include "driver/services.hpp"
#include "engine/inputs/build_sources.hpp"
#include "git/checkout.hpp"

namespace slipway::driver {

// A stage that the user asked for, and how its image is treated unless a flag says otherwise.
struct Target {
  std::string stage;  // empty: the Dockerfile's last stage
  LayerMode layers = LayerMode::ByStep;
  std::optional<std::vector<gpu::Target>> audit_gpus;  // unset: the image is not audited
  fs::path waivers;
  SlimRequest slim;
};

// What loading the build file has found out about one target.
struct TargetDefinition {
  std::optional<std::string> test_stage;       // the stage that runs the target's smoke tests
  std::optional<std::string> preflight_stage;  // the stage that needs all the work before the first compile
  // The stage of the preflight that has the image's packages. Unset if the image has nothing to compile.
  std::optional<std::string> packages_stage;
  // The Python distributions that a stack asks for. Unset for a Dockerfile.
  std::optional<std::set<std::string>> wanted_distributions;
  // Set if this target cannot be built, while other targets can.
  std::optional<Error> failure;
};

// What the engine needs in order to build the targets.
struct Definition {
  dockerfile::Dockerfile dockerfile;
  engine::SourceOptions sources;                    // the contexts
  std::string project;                              // identifies the build file across builds
  std::map<std::string, TargetDefinition> targets;  // by Target::stage; a Dockerfile has no entries
  fs::path build_file;                           // as the user named the file, if the context is a directory
  std::optional<git::Checkout> remote_checkout;  // set if the context is a git URL
};

class Frontend {
 public:
  virtual ~Frontend() = default;

  // Known without the network, so that a bad request is refused before any long work.
  virtual const std::vector<Target>& targets() const = 0;

  // May use the network.
  // Is called again when needs_relock() has returned true, and after a repair of the store (Slipway's
  // local cache directory).
  virtual Definition load(Services& services, engine::Options& options, engine::RemoteFetcher& fetcher) = 0;

  // These functions make an error or a graph refer to the user's own file, and not to
  // the generated Dockerfile.
  virtual Error translate(const Error& error) const { return error; }
  virtual void translate(plan::Graph& /*graph*/) const {}

  // What the lock file pins for the target, after load(). Returns nullopt for a Dockerfile.
  virtual std::optional<std::vector<Dependency>> pins(const Target& /*target*/) const { return std::nullopt; }

  // Whether the built image needs packages that the lock lacks. If so, the next `load` locks those packages.
  virtual bool needs_relock(const Target& /*target*/, store::Store& /*store*/,
                            const store::Snapshot& /*image*/) {
    return false;
  }
  // The same for the built preflight stage.
  virtual bool needs_relock_before_compiles(const Target& /*target*/, Services& /*services*/,
                                            const store::Snapshot& /*preflight*/) {
    return false;
  }
};

// Reads and checks a local build file at once. `request` must outlive the result.
std::unique_ptr<Frontend> make_frontend(const BuildRequest& request, engine::DryRun dry_run);

// The two front ends, for make_frontend. `file` is empty if the context or the Dockerfile must be fetched.
std::unique_ptr<Frontend> make_dockerfile_frontend(const BuildRequest& request, const fs::path& file);
std::unique_ptr<Frontend> make_stack_frontend(const BuildRequest& request, const fs::path& file,
                                              engine::DryRun dry_run);

// For a target that cannot be locked or planned, among several targets.
Warning warning_of_failed_target(const std::string& name, const Error& failure);

// What the two front ends share.
fs::path require_context_directory(const BuildRequest& request);
Definition definition_in_directory(const BuildRequest& request, const fs::path& context,
                                   const fs::path& build_file, dockerfile::Dockerfile dockerfile);
Error stack_must_be_local();

}  // namespace slipway::driver
