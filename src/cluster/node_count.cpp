// Takes the number of nodes from --nodes or from the recorded compile time, and lowers it to what is of use.

#include "cluster/node_count.hpp"

#include <algorithm>
#include <cmath>

#include "engine/schedule/spread_rule.hpp"

namespace slipway::cluster {
namespace {

double wanted_nodes(const engine::CompileTimes& times, unsigned cpus, const DefaultNodeRule& rule) {
  // The hits of the last run count too, since the next run may miss them.
  const double compile_seconds = times.compiling + times.saved / cpus;
  return std::min<double>(std::floor(compile_seconds / rule.seconds_per_node), rule.most_nodes);
}

double nodes_for_step(const PendingRun& pending, unsigned cpus, const engine::Options& options,
                      const DefaultNodeRule& rule) {
  const engine::CompileTimes times = pending.history.compiles.value_or(engine::CompileTimes());
  const double nodes = options.nodes ? *options.nodes : wanted_nodes(times, cpus, rule);

  // No number of nodes finishes before the longest compile does. A run with hits does not show all compiles.
  const bool knows_all_compiles =
      pending.history.is_of_same_instruction && times.saved == 0 && times.longest > 0;
  if (!knows_all_compiles) return nodes;
  return std::min(nodes, std::ceil(times.compiling / times.longest));
}

}  // namespace

bool may_compile(const PendingRun& pending) {
  const engine::StepHistory& history = pending.history;
  if (!history.compiles || !history.is_of_same_instruction) return true;
  return history.compiles->compiling > 0 || history.compiles->saved > 0;
}

unsigned count_nodes(const std::vector<PendingRun>& runs, unsigned cpus, const engine::Options& options,
                     const DefaultNodeRule& rule) {
  double nodes = 1;
  for (const PendingRun& pending : runs) {
    if (engine::may_spread(pending.run, options) && may_compile(pending))
      nodes = std::max(nodes, nodes_for_step(pending, cpus, options, rule));
  }
  return static_cast<unsigned>(nodes);
}

}  // namespace slipway::cluster
