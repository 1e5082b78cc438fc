#pragma once

// Helpers that plan the text of a Dockerfile without any registry.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "plan/planner.hpp"

namespace slipway::plan {

using Strings = std::vector<std::string>;

// The options of a build, and a resolver that finds every image whose name does not start with "missing".
struct FakeBuild : Resolver {
  Options options;
  image::Config base_config{.env = {"PATH=/bin"}, .cmd = {"sh"}};  // the config of every image
  std::map<std::string, ResolvedSource> contexts;
  Strings requested_images;

  std::optional<ResolvedSource> named_context(const std::string& name,
                                              const image::Platform& /*platform*/) override {
    if (!contexts.contains(name)) return std::nullopt;
    return contexts.at(name);
  }

  ResolvedSource image(const std::string& name, const image::Platform& platform) override {
    if (name.starts_with("missing")) throw Error(Fault::Input, "no such image");
    requested_images.push_back(name);
    ResolvedSource resolved{.id = name, .config = base_config};
    resolved.config->platform = platform;
    return resolved;
  }

  Graph graph(const std::string& text) {
    return make_graph(dockerfile::parse(text, "Dockerfile"), options, *this);
  }

  // The config of the last stage.
  image::Config config(const std::string& text) { return graph(text).stages.back().config; }

  // The action of the last step of the last stage.
  template <class Action>
  Action last_action(const std::string& text) {
    return std::get<Action>(graph(text).stages.back().steps.back().action);
  }

  // Describes the error that planning throws as "LINE: cause; remedy".
  std::string error_of(const std::string& text) {
    try {
      graph(text);
    } catch (const Error& error) {
      const int line = error.place().value_or(SourceLocation{}).line;
      return std::to_string(line) + ": " + error.what() + "; " + error.remedy();
    }
    return "accepted";
  }
};

// For example: "build test stage-2".
inline std::string stage_names_of(const Graph& graph) {
  Strings names;
  for (const Stage& stage : graph.stages) names.push_back(stage.name);
  return join(names, " ");
}

// For example: "UndefinedVar@2 NeedsValue@5".
inline std::string rules_and_lines(const std::vector<Warning>& warnings) {
  Strings items;
  for (const Warning& warning : warnings) {
    items.push_back(warning.rule + "@" + std::to_string(warning.place.value_or(SourceLocation{}).line));
  }
  return join(items, " ");
}

}  // namespace slipway::plan
