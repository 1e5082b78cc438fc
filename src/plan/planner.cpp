#include "plan/planner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "dockerfile/directives.hpp"
#include "plan/arguments.hpp"
#include "plan/outline.hpp"
#include "plan/stage_builder.hpp"

namespace slipway::plan {
namespace {

// About the bytes that a copy takes.
size_t weight_of(const image::Config& config) {
  constexpr size_t kBytesPerItem = 80;
  size_t bytes = config.user.size() + config.working_dir.size() + config.author.size();
  const auto add = [&](const auto& items) {
    for (const std::string& item : items) bytes += kBytesPerItem + item.size();
  };
  for (const auto* list : {&config.env, &config.entrypoint, &config.cmd, &config.shell, &config.on_build})
    add(*list);
  for (const auto* set : {&config.exposed_ports, &config.volumes}) add(*set);
  if (config.healthcheck) add(config.healthcheck->test);
  for (const auto& [key, value] : config.labels) bytes += kBytesPerItem + key.size() + value.size();
  for (const auto& entry : config.history)
    bytes += sizeof(entry) + entry.created_by.size() + entry.comment.size();
  return bytes;
}

Scope read_globals(Planning& planning) {
  Scope globals(planning);
  for (const auto& instruction : planning.file.global_args) {
    globals.within(instruction.written, [&] {
      for (const auto& declaration : std::get<dockerfile::Arg>(instruction.action).declarations)
        globals.declare(declaration);
    });
  }
  return globals;
}

// Writes the options that concern every step into a stage, so that the engine needs only the graph.
void apply_options(const Options& options, Stage& stage) {
  std::string hostname = given_argument(options, "BUILDKIT_SANDBOX_HOSTNAME");
  // Builds write the host name into their files, so the default is the same as BuildKit's.
  if (hostname.empty()) hostname = "buildkitsandbox";

  stage.no_cache = options.no_cache || options.no_cache_stages.contains(stage.name);
  for (Step& step : stage.steps) {
    step.id = step.title;
    Run* const run = std::get_if<Run>(&step.action);
    if (run == nullptr) continue;
    run->hostname = hostname;
    run->extra_hosts = options.extra_hosts;
    if (run->network == Network::Default) run->network = options.network;
  }
}

class Planner {
 public:
  Planner(Planning& planning, Resolver* resolver)
      : planning_(planning),
        globals_(read_globals(planning)),
        outline_(globals_, resolver),
        positions_(outline_.nodes().size()) {}

  Graph run() {
    for (size_t stage = 0; stage < outline_.nodes().size(); ++stage) {
      if (outline_.nodes()[stage].needed) add_stage(stage);
    }
    for (const size_t target : outline_.targets()) graph_.targets.push_back(positions_[target]);
    check_stage_names();
    check_given_arguments();
    return std::move(graph_);
  }

 private:
  Source in_graph(Source source) const {
    if (source.kind == Source::Kind::Stage) source.stage = positions_[source.stage];
    return source;
  }

  // Gives `stage` its base's config, and returns the variables that it starts with.
  Scope inherit(const Outline::Node& node, Stage& stage) {
    if (stage.base.kind == Source::Kind::Stage) {
      const Scope& parent = scopes_[stage.base.stage];
      stage.config = graph_.stages[stage.base.stage].config;
      planning_.budget.spend(weight_of(stage.config) + parent.weight());
      return parent;
    }
    Scope scope(planning_, globals_);
    if (node.start.config != nullptr) {
      stage.config = *node.start.config;
      stage.config.created.clear();
      planning_.budget.spend(weight_of(stage.config));
      check_platform(node);
    } else {
      stage.config.platform = node.platform;
      stage.config.working_dir = "/";
      if (stage.base.kind == Source::Kind::Image) scope.open();
    }
    return scope;
  }

  void add_stage(size_t index) {
    const Outline::Node& node = outline_.nodes()[index];
    const dockerfile::Stage& written = planning_.file.stages[index];
    Stage stage{
        .name = outline_.name_of(index), .place = written.written.place, .base = in_graph(node.start.source)};
    const SourceFinder find_source = [&](const std::string& name) {
      return in_graph(outline_.find_source(name).source);
    };
    std::optional<StageBuilder> builder;
    globals_.within(written.written, [&] {
      scopes_.push_back(inherit(node, stage));
      if (!node.replaced) builder.emplace(stage, scopes_.back(), node.platform, find_source);
    });
    if (builder) {
      stage.config.on_build.clear();
      for (const auto& trigger : node.triggers) builder->add(trigger, Author::Trigger);
      for (const auto& instruction : written.instructions) builder->add(instruction, Author::File);
    }
    positions_[index] = graph_.stages.size();
    graph_.stages.push_back(std::move(stage));
  }

  void check_platform(const Outline::Node& node) {
    const image::Platform& found = node.start.config->platform;
    if (found.os == node.platform.os && found.architecture == node.platform.architecture) return;
    globals_.warn(
        "InvalidBaseImagePlatform",
        fmt::format("the base image is for {}, not {}", printable(found.str()), node.platform.str()),
        "use an image that was built for " + node.platform.str());
  }

  void check_stage_names() {
    std::set<std::string> names;
    for (const auto& stage : planning_.file.stages) {
      const std::string& name = stage.from.name;
      const auto warn = [&](const std::string& rule, const std::string& fault) {
        planning_.findings.add({"the stage name " + quote(name) + fault, stage.written.place,
                                "give this stage another name", rule});
      };
      if (name == "scratch" || name == "context") warn("ReservedStageName", " is reserved");
      if (!name.empty() && !names.insert(name).second) warn("DuplicateStageName", " is used twice");
    }
  }

  std::vector<std::string> declared_arguments() const {
    std::set<std::string> names;
    const auto collect = [&](const std::vector<dockerfile::Instruction>& instructions) {
      for (const auto& instruction : instructions) {
        const auto* arg = std::get_if<dockerfile::Arg>(&instruction.action);
        if (arg == nullptr) continue;
        for (const auto& declaration : arg->declarations) names.insert(declaration.name);
      }
    };
    collect(planning_.file.global_args);
    for (const auto& stage : planning_.file.stages) collect(stage.instructions);
    for (const auto& node : outline_.nodes()) collect(node.triggers);
    return {names.begin(), names.end()};
  }

  void check_given_arguments() {
    const std::vector<std::string> declared = declared_arguments();
    for (const auto& given : planning_.options.build_args) {
      const std::string& name = given.first;
      if (std::ranges::binary_search(declared, name) || globals_.knows(name) || is_builder_argument(name))
        continue;
      planning_.findings.add({"--build-arg " + quote(name) + " has no effect: no ARG declares it",
                              Place{.file = planning_.file.file_name},
                              suggest(name, declared, "declare it with ARG in the stage that needs it"),
                              "UnusedBuildArg"});
    }
  }

  Planning& planning_;
  Scope globals_;
  Outline outline_;
  Graph graph_;
  std::vector<Scope> scopes_;      // as each stage of the graph ends
  std::vector<size_t> positions_;  // in the graph, of each stage of the file
};

}  // namespace

dockerfile::Checks checks_of(const dockerfile::Dockerfile& file, const Options& options) {
  const auto given = options.build_args.find("BUILDKIT_DOCKERFILE_CHECK");
  try {
    return given == options.build_args.end() ? file.checks : dockerfile::read_checks(given->second);
  } catch (Error& error) {
    error.prefix("--build-arg " + given->first);
    throw;
  }
}

Graph make_graph(const dockerfile::Dockerfile& file, const Options& options, Resolver& resolver) {
  if (const std::string syntax = given_argument(options, "BUILDKIT_SYNTAX");
      !syntax.empty() && syntax != "dockerfile.v0") {
    dockerfile::require_known_syntax(syntax);
  }
  Planning planning{file, options, Purpose::Build, Findings(file, checks_of(file, options)),
                    proxy_variables(options)};
  Graph graph = Planner(planning, &resolver).run();
  graph.warnings = planning.findings.sorted();
  enforce(checks_of(file, options), graph.warnings);
  for (Stage& stage : graph.stages) apply_options(options, stage);
  image::Config& config = graph.stages[graph.targets.front()].config;
  for (const auto& [key, value] : options.labels) config.labels[key] = value;
  if (options.platform != image::Platform::host()) config.platform = options.platform;
  return graph;
}

Graph validate(const dockerfile::Dockerfile& file, const Options& options) {
  Planning planning{file, options, Purpose::Check, Findings(file, checks_of(file, options)),
                    proxy_variables(options)};
  Graph graph = Planner(planning, nullptr).run();
  graph.warnings = planning.findings.sorted();
  return graph;
}

}  // namespace slipway::plan
