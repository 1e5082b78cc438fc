#pragma once

// The first phase of a build: loads the build file, and plans the graph of stages and steps.

#include <optional>

#include "cluster/build_spec.hpp"
#include "driver/frontend.hpp"
#include "engine/step.hpp"

namespace slipway::driver {

// Whether the graph also has the stages that check the targets: their preflights and their smoke tests.
enum class SmokeTests { Skip, Include };

// A target's place in the graph. The numbers are indexes into Graph::stages.
struct PlannedTarget {
  std::optional<size_t> image;  // unset after a failure
  std::optional<size_t> tests;
  std::optional<size_t> preflight;
  std::optional<size_t> packages;
  TargetDefinition definition;
};

// What one build file is planned and built with. The referents must outlive the PlannedBuild.
struct BuildSetting {
  Services& services;
  engine::HostState& host;
  engine::Options& options;  // those of `services`, or a copy with another request's secrets
  std::string name;          // of a NamedRequest; otherwise empty
  std::map<std::string, image::Image> built_images;  // see engine::SourceOptions::built_images
};

// A build file that is loaded and planned, with an engine that can run the graph.
// A PlannedBuild remembers which files the store (Slipway's local cache directory) has, so a new PlannedBuild
// is needed after a repair of the store.
class PlannedBuild {
 public:
  // Loads the build file, and asks registries for the base images that the store lacks.
  // Reads the files that the steps need from the contexts.
  // Throws if no target can be planned. Otherwise a target that cannot be planned gets a failure.
  PlannedBuild(BuildSetting setting, Frontend& frontend, const plan::Options& options, SmokeTests smoke_tests,
               engine::DryRun dry_run);

  // Loads and plans again after packages have been added to the lock file of a stack (a TOML description
  // of an image).
  // Base images and contexts are not resolved again.
  void replan(const plan::Options& options);

  const Definition& definition() const { return definition_; }
  const plan::Graph& graph() const { return graph_; }
  engine::Engine& engine() { return *engine_; }

  // `target` is one of the front end's targets.
  const PlannedTarget& planned(const Target& target) const { return targets_.at(target.stage); }
  // The stages of all the targets' images. Throws the failure of any target.
  std::vector<size_t> require_all_images() const;

  // The time that the Dockerfile's own ARG SOURCE_DATE_EPOCH gives, in seconds since 1970.
  std::optional<int64_t> source_date_epoch() const;

  // What a worker (a Slipway process on another cluster node) needs in order to plan the same graph.
  cluster::BuildSpec spec() const;

 private:
  void load();
  void make_graph(const plan::Options& options);
  void plan_sound_targets();
  bool fail_unplannable_targets();
  std::vector<std::string> stages_to_plan(const Target& target) const;
  std::optional<size_t> find_stage(const std::optional<std::string>& name) const;
  void report_warnings();

  BuildSetting setting_;
  Services& services_;
  Frontend& frontend_;
  SmokeTests smoke_tests_;
  engine::RemoteFetcher fetcher_;
  Definition definition_;
  std::map<std::string, PlannedTarget> targets_;  // by Target::stage
  std::optional<engine::BuildSources> sources_;
  plan::Options options_;  // with the front end's targets
  plan::Graph graph_;
  std::optional<engine::Engine> engine_;
};

// See engine::Options::stage_names.
std::set<std::string> stage_names_in(const dockerfile::Dockerfile& file);

}  // namespace slipway::driver
