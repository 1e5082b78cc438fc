#pragma once

// The first phase of a build: loads the build file, and plans the graph of stages and steps.

#include <optional>

#include "cluster/build_spec.hpp"
#include "driver/frontend.hpp"
#include "engine/step.hpp"

namespace slipway::driver {

// Whether the graph also has the stages that check the target: its preflight and its smoke tests.
enum class SmokeTests { Skip, Include };

// A build file that is loaded and planned, with an engine that can run the graph.
// A PlannedBuild remembers which files the store (Slipway's local cache directory) has, so a new PlannedBuild
// is needed after a repair of the store.
class PlannedBuild {
 public:
  // Loads the build file, and asks registries for the base images that the store lacks.
  // Reads the files that the steps need from the contexts.
  PlannedBuild(Services& services, Frontend& frontend, const plan::Options& options, SmokeTests smoke_tests,
               engine::DryRun dry_run);

  // Loads and plans again after packages have been added to the lock file of a stack (a TOML description
  // of an image).
  // Base images and contexts are not resolved again.
  void replan(const plan::Options& options);

  const Definition& definition() const { return definition_; }
  const plan::Graph& graph() const { return graph_; }
  engine::Engine& engine() { return *engine_; }

  // Indexes into graph().stages.
  size_t target() const { return graph_.targets.front(); }
  std::optional<size_t> test_target() const { return find_target(definition_.test_stage); }
  std::optional<size_t> preflight_target() const { return find_target(definition_.preflight_stage); }
  std::optional<size_t> packages_target() const { return find_target(definition_.packages_stage); }

  // The time that the Dockerfile's own ARG SOURCE_DATE_EPOCH gives, in seconds since 1970.
  std::optional<int64_t> source_date_epoch() const;

  // What a worker (a Slipway process on another cluster node) needs in order to plan the same graph.
  cluster::BuildSpec spec() const;

 private:
  std::optional<size_t> find_target(const std::optional<std::string>& stage) const;
  void load();
  void make_graph(const plan::Options& options);

  Services& services_;
  Frontend& frontend_;
  SmokeTests smoke_tests_;
  engine::RemoteFetcher fetcher_;
  Definition definition_;
  std::optional<engine::BuildSources> sources_;
  plan::Options options_;  // with the front end's targets
  plan::Graph graph_;
  std::optional<engine::Engine> engine_;
};

// See engine::Options::stage_names.
std::set<std::string> stage_names_in(const dockerfile::Dockerfile& file);

}  // namespace slipway::driver
