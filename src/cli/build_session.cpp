#include "cli/build_session.hpp"

namespace slipway::cli {

BuildSession::BuildSession(const BuildFlags& flags, build::Listener& listener, build::Reading reading)
    : flags_(flags),
      reading_(reading),
      plan_options_(flags.plan_options()),
      options_(flags.build_options()),
      input_(is_remote_input(flags) ? std::nullopt : std::optional(read_local_input(flags))),
      settings_(site::Settings::load()),
      tasks_(listener) {}

const plan::Graph& BuildSession::make_graph() {
  BuildInput input =
      input_ ? std::move(*input_) : tasks_.perform("fetch the context", [&](const auto& /*task*/) {
        return read_remote_input(flags_, store_, remotes_);
      });
  options_.project = input.project;
  input.origins.reading = reading_;
  origins_ = std::make_unique<build::Origins>(store_, settings_, registries_, remotes_, tasks_,
                                              std::move(input.origins));
  graph_ = plan::make_graph(input.dockerfile, plan_options_, *origins_);
  for (const Warning& warning : graph_.warnings) tasks_.warn(warning);
  return graph_;
}

build::Engine BuildSession::engine() {
  return {store_, settings_, *origins_, tasks_, options_, graph_.hostname};
}

}  // namespace slipway::cli
