#pragma once

#include "base/text.hpp"
#include "plan/planner.hpp"

namespace slipway::plan {

using Strings = std::vector<std::string>;

// Knows every image but those whose name starts with "missing".
struct World : Resolver {
  image::Config base{.env = {"PATH=/bin"}, .cmd = {"sh"}};
  std::map<std::string, ResolvedSource> contexts;
  Strings asked;
  Options options;

  std::optional<ResolvedSource> named_context(const std::string& name,
                                              const image::Platform& /*platform*/) override {
    if (!contexts.contains(name)) return std::nullopt;
    return contexts.at(name);
  }

  ResolvedSource image(const std::string& name, const image::Platform& platform) override {
    if (name.starts_with("missing")) throw Error(Fault::Input, "no such image");
    asked.push_back(name);
    ResolvedSource origin{name, base};
    origin.config->platform = platform;
    return origin;
  }

  Graph graph(const std::string& text) {
    return make_graph(dockerfile::parse(text, "Dockerfile"), options, *this);
  }
  image::Config config(const std::string& text) { return graph(text).stages.back().config; }

  template <class Action>
  Action last(const std::string& text) {
    return std::get<Action>(graph(text).stages.back().steps.back().action);
  }

  // "LINE: cause; remedy".
  std::string refusal(const std::string& text) {
    try {
      graph(text);
    } catch (const Error& error) {
      return std::to_string(error.place().value_or(Place{}).line) + ": " + error.what() + "; " +
             error.remedy();
    }
    return "accepted";
  }
};

// "RULE@LINE" for each.
inline std::string summary(const std::vector<Warning>& warnings) {
  Strings items;
  for (const Warning& warning : warnings)
    items.push_back(warning.rule + "@" + std::to_string(warning.place.value_or(Place{}).line));
  return join(items, " ");
}

}  // namespace slipway::plan
