// Turns a parsed Dockerfile into a build graph: the stages that the targets need, each with its image config
// and its steps, and with all variables expanded. This work is called planning.
//
// Planning has three passes:
//   1. Evaluate the ARG instructions above the first FROM.
//   2. Walk up from the targets to find the needed stages and their bases (StageDependencies).
//   3. Walk down the needed stages, and apply the instructions of each stage (StageBuilder).
//
// The graph omits unneeded stages, so a stage has two indexes: its "file index" and its "graph index".

#include "plan/planner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "dockerfile/directives.hpp"
#include "plan/arguments.hpp"
#include "plan/size_estimates.hpp"
#include "plan/stage_builder.hpp"
#include "plan/stage_dependencies.hpp"

namespace slipway::plan {
namespace {

Scope evaluate_global_args(PlanState& state) {
  Scope globals(state);
  for (const dockerfile::Instruction& instruction : state.file.global_args) {
    const auto& arg = std::get<dockerfile::Arg>(instruction.action);
    globals.evaluate(instruction.written, [&] {
      for (const dockerfile::Arg::Declaration& declaration : arg.declarations) {
        globals.declare_arg(declaration);
      }
    });
  }
  return globals;
}

void collect_arg_names(const std::vector<dockerfile::Instruction>& instructions,
                       std::set<std::string>& names) {
  for (const dockerfile::Instruction& instruction : instructions) {
    const auto* arg = std::get_if<dockerfile::Arg>(&instruction.action);
    if (arg == nullptr) continue;
    for (const dockerfile::Arg::Declaration& declaration : arg->declarations) names.insert(declaration.name);
  }
}

class Planner {
 public:
  // Runs the first two passes. `resolver` looks up images and named contexts, and is null for validate().
  Planner(PlanState& state, Resolver* resolver)
      : state_(state),
        globals_(evaluate_global_args(state)),
        dependencies_(globals_, resolver),
        graph_indexes_(state.file.stages.size()) {}

  Graph run() {
    for (size_t file_index = 0; file_index < state_.file.stages.size(); ++file_index) {
      if (dependencies_.stages()[file_index].is_needed) add_stage(file_index);
    }
    for (const size_t target : dependencies_.targets()) graph_.targets.push_back(graph_indexes_[target]);

    graph_.source_date_epoch = get_variable(globals_.environment(), "SOURCE_DATE_EPOCH").value_or("");

    warn_of_bad_stage_names();
    warn_of_unused_build_args();
    graph_.warnings = state_.warnings.sorted_by_line();
    return std::move(graph_);
  }

 private:
  void add_stage(size_t file_index) {
    const StageInfo& info = dependencies_.stages()[file_index];
    const dockerfile::Stage& parsed = state_.file.stages[file_index];
    Stage stage{.name = dependencies_.names().display_name(file_index),
                .place = parsed.written.place,
                .base = with_graph_index(info.base.source)};
    const SourceFinder find_source = [&](const std::string& name) {
      return with_graph_index(dependencies_.find_source(name).source);
    };

    // Errors and warnings about the base point at the FROM instruction.
    std::optional<StageBuilder> builder;
    globals_.evaluate(parsed.written, [&] {
      scopes_.push_back(inherit_from_base(info, stage));
      if (!info.is_replaced) builder.emplace(stage, scopes_.back(), info.platform, find_source);
    });

    if (builder) {
      // The base's ONBUILD triggers run once, in this stage, and are not passed on.
      stage.config.on_build.clear();
      for (const dockerfile::Instruction& trigger : info.triggers) {
        builder->add(trigger, InstructionOrigin::OnbuildTrigger);
      }
      for (const dockerfile::Instruction& instruction : parsed.instructions) {
        builder->add(instruction, InstructionOrigin::Dockerfile);
      }
    }

    graph_indexes_[file_index] = graph_.stages.size();
    graph_.stages.push_back(std::move(stage));
  }

  Source with_graph_index(Source source) const {
    if (source.kind == Source::Kind::Stage) source.stage = graph_indexes_[source.stage];
    return source;
  }

  // Gives `stage` the config of its base, and returns the variables that the stage starts with.
  Scope inherit_from_base(const StageInfo& info, Stage& stage) {
    if (stage.base.kind == Source::Kind::Stage) {
      const Scope& parent_scope = scopes_[stage.base.stage];
      stage.config = graph_.stages[stage.base.stage].config;
      state_.budget.spend(estimated_size(stage.config) + parent_scope.estimated_size());
      return parent_scope;
    }

    Scope scope(state_, globals_);
    if (info.base.config != nullptr) {
      stage.config = *info.base.config;
      stage.config.created.clear();
      state_.budget.spend(estimated_size(stage.config));
      warn_of_wrong_platform(info.base.config->platform, info.platform);
      return scope;
    }

    // The base is scratch, a plain file tree, or an image that validate() has not looked up.
    stage.config.platform = info.platform;
    stage.config.working_dir = "/";
    if (stage.base.kind == Source::Kind::Image) scope.mark_base_unknown(stage.base.name);
    return scope;
  }

  void warn_of_wrong_platform(const image::Platform& actual, const image::Platform& wanted) {
    if (actual.os == wanted.os && actual.architecture == wanted.architecture) return;
    globals_.warn(
        {.rule = "InvalidBaseImagePlatform",
         .message = fmt::format("the base image is for {}, not {}", printable(actual.str()), wanted.str()),
         .remedy = "use an image that was built for " + wanted.str()});
  }

  void warn_of_bad_stage_names() {
    std::set<std::string> seen_names;
    for (const dockerfile::Stage& stage : state_.file.stages) {
      const std::string& name = stage.from.name;
      if (name.empty()) continue;
      const auto warn = [&](const std::string& rule, const std::string& problem) {
        state_.warnings.add({.message = "the stage name " + quote(name) + " " + problem,
                             .place = stage.written.place,
                             .remedy = "give this stage another name",
                             .rule = rule});
      };

      if (name == "scratch" || name == "context") warn("ReservedStageName", "is reserved");
      const bool is_duplicate = !seen_names.insert(name).second;
      if (is_duplicate) warn("DuplicateStageName", "is used twice");
    }
  }

  // The sorted names of all ARGs. Unneeded stages count too, because one command line may serve many targets.
  std::vector<std::string> declared_arg_names() const {
    std::set<std::string> names;
    collect_arg_names(state_.file.global_args, names);
    for (const dockerfile::Stage& stage : state_.file.stages) collect_arg_names(stage.instructions, names);
    for (const StageInfo& info : dependencies_.stages()) collect_arg_names(info.triggers, names);
    return {names.begin(), names.end()};
  }

  void warn_of_unused_build_args() {
    const std::vector<std::string> declared_names = declared_arg_names();
    for (const auto& [name, value] : state_.options.build_args) {
      const bool has_effect = std::ranges::binary_search(declared_names, name) ||
                              globals_.has_variable(name) || is_builder_argument(name);
      if (has_effect) continue;
      state_.warnings.add({.message = "--build-arg " + quote(name) + " has no effect: no ARG declares it",
                           .place = SourceLocation{.file = state_.file.file_name},
                           .remedy = suggest(name, declared_names,
                                             "declare the argument with ARG in the stage that needs it"),
                           .rule = "UnusedBuildArg"});
    }
  }

  PlanState& state_;
  Scope globals_;
  StageDependencies dependencies_;
  Graph graph_;
  std::vector<Scope> scopes_;          // the variables at the end of each stage, by graph index
  std::vector<size_t> graph_indexes_;  // the graph index of each planned stage, by file index
};

Graph plan_stages(const dockerfile::Dockerfile& file, const Options& options, PlanMode mode,
                  Resolver* resolver) {
  PlanState state{.file = file,
                  .options = options,
                  .mode = mode,
                  .warnings = WarningCollector(file, effective_check_directive(file, options)),
                  .proxy_env = proxy_variables(options)};
  return Planner(state, resolver).run();
}

// The build argument BUILDKIT_SYNTAX chooses a front end, like the syntax directive.
void require_supported_syntax_argument(const Options& options) {
  const std::string syntax = build_arg_value(options, "BUILDKIT_SYNTAX");
  const bool is_built_in_frontend = syntax.empty() || syntax == "dockerfile.v0";
  if (!is_built_in_frontend) dockerfile::require_supported_syntax(syntax);
}

// Writes the options that concern every step into a stage, so that the graph alone suffices to build.
void apply_options(const Options& options, Stage& stage) {
  std::string hostname = build_arg_value(options, "BUILDKIT_SANDBOX_HOSTNAME");
  // Builds write the host name into their files, so the default is the same as BuildKit's.
  if (hostname.empty()) hostname = "buildkitsandbox";

  stage.no_cache = options.no_cache || options.no_cache_stages.contains(stage.name);
  for (Step& step : stage.steps) {
    step.id = step.title;
    Run* const run = std::get_if<Run>(&step.action);
    if (run == nullptr) continue;
    run->hostname = hostname;
    run->extra_hosts = options.extra_hosts;
    run->limits = options.limits;
    if (run->network == Network::Default) run->network = options.network;
  }
}

}  // namespace

Graph make_graph(const dockerfile::Dockerfile& file, const Options& options, Resolver& resolver) {
  require_supported_syntax_argument(options);
  Graph graph = plan_stages(file, options, PlanMode::Build, &resolver);
  throw_if_warnings_are_errors(effective_check_directive(file, options), graph.warnings);

  for (Stage& stage : graph.stages) apply_options(options, stage);

  for (const size_t target : graph.targets) {
    image::Config& config = graph.stages[target].config;
    for (const auto& [key, value] : options.labels) config.labels[key] = value;
    if (options.platform != image::Platform::host()) config.platform = options.platform;
  }
  return graph;
}

Graph validate(const dockerfile::Dockerfile& file, const Options& options) {
  return plan_stages(file, options, PlanMode::Check, nullptr);
}

dockerfile::CheckDirective effective_check_directive(const dockerfile::Dockerfile& file,
                                                     const Options& options) {
  const std::string name = "BUILDKIT_DOCKERFILE_CHECK";
  if (!options.build_args.contains(name)) return file.check_directive;
  try {
    return dockerfile::parse_check_directive(options.build_args.at(name));
  } catch (Error& error) {
    error.prefix("--build-arg " + name);
    throw;
  }
}

}  // namespace slipway::plan
