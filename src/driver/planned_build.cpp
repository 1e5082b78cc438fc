// Loads the build file, resolves its base images and contexts, and plans the graph of stages and steps.
// Also reports the planner's warnings, and sets up the engine that will run the graph.

#include "driver/planned_build.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "check/check.hpp"

namespace slipway::driver {
namespace {

// Acts on the comments "# slipway: context NAME=SOURCE" of one instruction.
// Such a comment may name only a bootstrap:// source, a Debian base that Slipway creates from an apt
// repository. Any other source could expose this machine's files, so the user must give
// it with --build-context.
void add_hinted_contexts(const dockerfile::InstructionSource& instruction,
                         std::map<std::string, std::string>& contexts) {
  for (const std::string& hint : instruction.hints("context")) {
    const auto [name, source] = cut(hint, '=');
    if (!source || contexts.contains(name)) continue;
    if (!source->starts_with("bootstrap://")) {
      throw Error(Fault::Input, "this file needs the context " + quote(name))
          .at(instruction.place)
          .remedy("if it may read that, add --build-context " + printable(hint));
    }
    contexts.emplace(name, *source);
  }
}

void warn_of_unknown_filters(const plan::Graph& graph, const plan::Options& options, events::Tasks& tasks) {
  std::vector<std::string> stages;
  for (const plan::Stage& stage : graph.stages) stages.push_back(stage.name);
  for (const std::string& name : options.no_cache_stages) {
    if (std::ranges::find(stages, name) != stages.end()) continue;
    tasks.warn({.message = "--no-cache-filter names " + quote(name) + ", which is no stage of this build",
                .remedy = suggest(name, stages, "its stages are " + join(stages, ", "))});
  }
}

// In one graph, the argument could name only one of the targets.
void refuse_target_argument(const dockerfile::Dockerfile& file) {
  if (file.bytes.find("TARGETSTAGE") == std::string::npos) return;
  throw Error(Fault::Input, "this file reads TARGETSTAGE, so its targets cannot share one graph")
      .at({.file = file.file_name})
      .remedy("build each target with --target, or list the targets in a file for slipway bake");
}

}  // namespace

std::set<std::string> stage_names_in(const dockerfile::Dockerfile& file) {
  std::set<std::string> names;
  for (const dockerfile::Stage& stage : file.stages) {
    if (!stage.from.name.empty()) names.insert(lower(stage.from.name));
  }
  return names;
}

PlannedBuild::PlannedBuild(BuildSetting setting, Frontend& frontend, const plan::Options& options,
                           SmokeTests smoke_tests, engine::DryRun dry_run)
    : setting_(std::move(setting)),
      services_(setting_.services),
      frontend_(frontend),
      smoke_tests_(smoke_tests),
      fetcher_(services_.store, services_.settings, setting_.options) {
  load();
  definition_.sources.dry_run = dry_run;
  definition_.sources.built_images = setting_.built_images;
  sources_.emplace(services_.store, services_.settings, services_.registries, fetcher_,
                   services_.shared_cache, services_.tasks, definition_.sources);
  make_graph(options);
  engine_.emplace(services_.store, services_.settings, *sources_, services_.tasks, setting_.options,
                  services_.shared_cache, setting_.host);
}

void PlannedBuild::replan(const plan::Options& options) {
  load();
  make_graph(options);
  engine_->shown_steps.clear();
}

void PlannedBuild::load() {
  engine::Options& options = setting_.options;
  definition_ = frontend_.load(services_, options, fetcher_);
  if (frontend_.targets().size() > 1) refuse_target_argument(definition_.dockerfile);

  // Requests that give one Dockerfile different arguments are each compared with their own earlier builds.
  options.project = definition_.project;
  if (!setting_.name.empty()) options.project += "\n" + setting_.name;
  options.stage_names.merge(stage_names_in(definition_.dockerfile));
  for (const dockerfile::Stage& stage : definition_.dockerfile.stages) {
    add_hinted_contexts(stage.written, definition_.sources.named);
    for (const dockerfile::Instruction& instruction : stage.instructions) {
      add_hinted_contexts(instruction.written, definition_.sources.named);
    }
  }
}

void PlannedBuild::make_graph(const plan::Options& options) {
  options_ = options;
  for (const Target& target : frontend_.targets())
    targets_[target.stage] = {.definition = definition_.targets[target.stage]};

  try {
    plan_sound_targets();
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted || !fail_unplannable_targets()) throw;
    plan_sound_targets();
  }
  frontend_.translate(graph_);

  for (auto& [stage, target] : targets_) {
    if (target.definition.failure) continue;
    target.image = stage.empty() ? graph_.targets.front() : find_stage(stage);
    target.tests = find_stage(target.definition.test_stage);
    target.preflight = find_stage(target.definition.preflight_stage);
    target.packages = find_stage(target.definition.packages_stage);
  }

  // A dry run builds no image, and reads only the files of the steps that it can forecast.
  if (sources_->dry_run() == engine::DryRun::No) sources_->read_contexts(graph_);
  report_warnings();
}

void PlannedBuild::plan_sound_targets() {
  options_.targets.clear();
  for (const Target& target : frontend_.targets()) {
    if (planned(target).definition.failure) continue;
    for (const std::string& stage : stages_to_plan(target)) {
      if (std::ranges::count(options_.targets, stage) == 0) options_.targets.push_back(stage);
    }
  }

  try {
    graph_ = plan::make_graph(definition_.dockerfile, options_, *sources_);
    const std::vector<Warning> findings =
        check::warnings_for(graph_, definition_.dockerfile, options_, definition_.sources.named);
    graph_.warnings.insert(graph_.warnings.begin(), findings.begin(), findings.end());
  } catch (const Error& error) {
    throw frontend_.translate(error);
  }
}

// Plans each target alone, since a fault such as a missing base image may concern only some targets.
// Returns whether any target is left.
bool PlannedBuild::fail_unplannable_targets() {
  if (frontend_.targets().size() == 1) return false;

  bool is_any_left = false;
  plan::Options alone = options_;
  for (const Target& target : frontend_.targets()) {
    std::optional<Error>& failure = targets_.at(target.stage).definition.failure;
    if (failure) continue;
    alone.targets = stages_to_plan(target);
    try {
      plan::make_graph(definition_.dockerfile, alone, *sources_);
      is_any_left = true;
    } catch (const Error& error) {
      if (error.fault() == Fault::Interrupted) throw;
      failure = frontend_.translate(error);
    }
  }
  if (is_any_left) return true;

  for (const auto& [stage, target] : targets_) {
    services_.tasks.warn(warning_of_failed_target(stage, target.definition.failure.value()));
  }
  return false;
}

std::vector<std::string> PlannedBuild::stages_to_plan(const Target& target) const {
  std::vector<std::string> stages;
  if (!target.stage.empty()) stages.push_back(target.stage);
  if (smoke_tests_ == SmokeTests::Skip) return stages;

  const TargetDefinition& definition = planned(target).definition;
  for (const auto& stage : {definition.test_stage, definition.preflight_stage, definition.packages_stage}) {
    if (stage) stages.push_back(*stage);
  }
  return stages;
}

std::optional<size_t> PlannedBuild::find_stage(const std::optional<std::string>& name) const {
  const auto position = std::ranges::find(options_.targets, name.value_or(""));
  if (position == options_.targets.end()) return std::nullopt;
  return graph_.targets.at(position - options_.targets.begin());
}

void PlannedBuild::report_warnings() {
  for (const Warning& warning : graph_.warnings) services_.tasks.warn(warning);
  if (!graph_.source_date_epoch.empty() && !source_date_epoch()) {
    services_.tasks.warn(
        {.message = "ARG SOURCE_DATE_EPOCH is " + quote(graph_.source_date_epoch) + ", and sets no timestamp",
         .place = SourceLocation{.file = definition_.dockerfile.file_name},
         .remedy = "give whole seconds since 1970, as git log -1 --format=%ct prints them"});
  }
  // Without the smoke tests, the graph lacks stages that --no-cache-filter may rightly name.
  if (smoke_tests_ == SmokeTests::Include) warn_of_unknown_filters(graph_, options_, services_.tasks);
}

std::vector<size_t> PlannedBuild::require_all_images() const {
  std::vector<size_t> images;
  for (const Target& target : frontend_.targets()) {
    if (const std::optional<Error>& failure = planned(target).definition.failure) throw Error(*failure);
    images.push_back(planned(target).image.value());
  }
  return images;
}

std::optional<int64_t> PlannedBuild::source_date_epoch() const {
  return parse_number<uint32_t>(graph_.source_date_epoch);
}

cluster::BuildSpec PlannedBuild::spec() const {
  return {.dockerfile = definition_.dockerfile.bytes,
          .file_name = definition_.dockerfile.file_name,
          .plan = options_,
          .named_contexts = definition_.sources.named,
          .project = setting_.options.project,
          .run_id = services_.run_id};
}

}  // namespace slipway::driver
