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

}  // namespace

std::set<std::string> stage_names_in(const dockerfile::Dockerfile& file) {
  std::set<std::string> names;
  for (const dockerfile::Stage& stage : file.stages) {
    if (!stage.from.name.empty()) names.insert(lower(stage.from.name));
  }
  return names;
}

PlannedBuild::PlannedBuild(Services& services, Frontend& frontend, const plan::Options& options,
                           SmokeTests smoke_tests, engine::DryRun dry_run)
    : services_(services),
      frontend_(frontend),
      smoke_tests_(smoke_tests),
      fetcher_(services.store, services.settings, services.options) {
  load();
  definition_.sources.dry_run = dry_run;
  sources_.emplace(services.store, services.settings, services.registries, fetcher_, services.shared_cache,
                   services.tasks, definition_.sources);
  make_graph(options);
  engine_.emplace(services.store, services.settings, *sources_, services.tasks, services.options,
                  services.shared_cache);
}

void PlannedBuild::replan(const plan::Options& options) {
  load();
  make_graph(options);
  engine_->shown_steps.clear();
}

void PlannedBuild::load() {
  definition_ = frontend_.load(services_, fetcher_);
  services_.options.project = definition_.project;
  services_.options.stage_names.merge(stage_names_in(definition_.dockerfile));
  for (const dockerfile::Stage& stage : definition_.dockerfile.stages) {
    add_hinted_contexts(stage.written, definition_.sources.named);
    for (const dockerfile::Instruction& instruction : stage.instructions) {
      add_hinted_contexts(instruction.written, definition_.sources.named);
    }
  }
}

void PlannedBuild::make_graph(const plan::Options& options) {
  options_ = options;
  options_.targets.clear();
  if (!frontend_.target().stage.empty()) options_.targets.push_back(frontend_.target().stage);
  for (const std::optional<std::string>& stage :
       {definition_.test_stage, definition_.preflight_stage, definition_.packages_stage}) {
    if (smoke_tests_ == SmokeTests::Include && stage) options_.targets.push_back(*stage);
  }

  try {
    graph_ = plan::make_graph(definition_.dockerfile, options_, *sources_);
    const std::vector<Warning> findings =
        check::warnings_for(graph_, definition_.dockerfile, options_, definition_.sources.named);
    graph_.warnings.insert(graph_.warnings.begin(), findings.begin(), findings.end());
  } catch (const Error& error) {
    throw frontend_.translate(error);
  }
  frontend_.translate(graph_);

  // A dry run builds no image, and reads only the files of the steps that it can forecast.
  if (sources_->dry_run() == engine::DryRun::No) sources_->read_contexts(graph_);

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

std::optional<size_t> PlannedBuild::find_target(const std::optional<std::string>& stage) const {
  for (const size_t target : graph_.targets) {
    if (graph_.stages[target].name == stage) return target;
  }
  return std::nullopt;
}

std::optional<int64_t> PlannedBuild::source_date_epoch() const {
  return parse_number<uint32_t>(graph_.source_date_epoch);
}

cluster::BuildSpec PlannedBuild::spec() const {
  return {.dockerfile = definition_.dockerfile.bytes,
          .file_name = definition_.dockerfile.file_name,
          .plan = options_,
          .named_contexts = definition_.sources.named,
          .project = definition_.project,
          .run_id = services_.run_id};
}

}  // namespace slipway::driver
