// Estimates how long a build will take on a number of nodes.
//
// The estimate simulates list scheduling. Whenever a node becomes free, the node takes the stage that can
// start first. Among stages that can start equally early, the node takes the stage with the longest chain of
// work after it. The result is not always the best possible schedule.

#include "cluster/estimate.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "engine/schedule/spread_rule.hpp"

namespace slipway::cluster {
namespace {

struct StageTiming {
  double seconds = 0;  // of the stage alone
  unsigned nodes = 1;
  // From the start of the stage to the end of the build, if nodes were unlimited.
  double remaining_seconds = 0;
  // The dependant stage through which that longest chain continues.
  std::optional<size_t> next_in_chain;
};

// Fills in `remaining_seconds` and `next_in_chain`.
// A stage needs only earlier stages, so one pass from last to first is enough.
void find_longest_chains(const plan::Graph& graph, std::vector<StageTiming>& timings) {
  for (size_t stage = timings.size(); stage-- > 0;) {
    StageTiming& timing = timings[stage];
    timing.remaining_seconds = timing.seconds;
    if (timing.next_in_chain) timing.remaining_seconds += timings[*timing.next_in_chain].remaining_seconds;

    for (const size_t needed_stage : plan::direct_dependencies(graph.stages[stage])) {
      std::optional<size_t>& next = timings[needed_stage].next_in_chain;
      if (!next || timing.remaining_seconds > timings[*next].remaining_seconds) next = stage;
    }
  }
}

std::vector<std::pair<size_t, double>> critical_path_of(const std::vector<StageTiming>& timings) {
  std::vector<std::pair<size_t, double>> path;
  if (timings.empty()) return path;

  const auto longest = std::ranges::max_element(timings, {}, &StageTiming::remaining_seconds);
  std::optional<size_t> stage = longest - timings.begin();
  while (stage) {
    const StageTiming& timing = timings[*stage];
    if (timing.seconds > 0) path.emplace_back(*stage, timing.seconds);
    stage = timing.next_in_chain;
  }
  return path;
}

size_t nodes_of_all_stages(const std::vector<StageTiming>& timings) {
  size_t count = 0;
  for (const StageTiming& timing : timings) count += timing.nodes;
  return count;
}

// The last run may have had any number of nodes.
double seconds_of_step(const PendingRun& pending, unsigned nodes, const engine::Options& options) {
  const std::optional<engine::CompileTimes>& times = pending.history.compiles;
  if (!times || times->compiling == 0) return pending.history.seconds;
  const unsigned sharing_nodes = engine::may_spread(pending.run, options) ? nodes : 1;
  return times->serial + std::max(times->compiling / sharing_nodes, times->longest);
}

// A step with no recorded compiles gains nothing that could be estimated.
StageTiming timing_of(const std::vector<PendingRun>& runs, const engine::Options& options) {
  std::vector<PendingRun> compiling_runs;
  for (const PendingRun& pending : runs) {
    if (pending.history.compiles && pending.history.compiles->compiling > 0)
      compiling_runs.push_back(pending);
  }
  StageTiming timing{.nodes = count_nodes(compiling_runs, /*cpus=*/1, options, {})};
  for (const PendingRun& pending : runs) timing.seconds += seconds_of_step(pending, timing.nodes, options);
  return timing;
}

class Simulation {
 public:
  Simulation(const plan::Graph& graph, const std::vector<StageTiming>& timings, unsigned nodes)
      : graph_(graph),
        timings_(timings),
        node_free_times_(std::min(size_t{nodes}, nodes_of_all_stages(timings))),
        stage_end_times_(timings.size()) {}

  // Schedules every stage, and returns the time at which the last stage ends.
  double run() {
    double build_end_time = 0;
    for (size_t scheduled = 0; scheduled < timings_.size(); ++scheduled) {
      std::ranges::sort(node_free_times_);
      const Candidate next = choose_next_stage();

      const double end_time = next.start_time + timings_[next.stage].seconds;
      stage_end_times_[next.stage] = end_time;
      if (needs_node(next.stage)) std::fill_n(node_free_times_.begin(), timings_[next.stage].nodes, end_time);
      build_end_time = std::max(build_end_time, end_time);
    }
    return build_end_time;
  }

 private:
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();

  struct Candidate {
    size_t stage = 0;
    double start_time = kInfinity;
    double priority = 0;

    bool goes_before(const Candidate& other) const {
      if (start_time != other.start_time) return start_time < other.start_time;
      return priority > other.priority;
    }
  };

  bool needs_node(size_t stage) const { return timings_[stage].seconds > 0; }

  // Infinite while a needed stage has not been scheduled.
  double earliest_start_time(size_t stage) const {
    double start_time = needs_node(stage) ? node_free_times_[timings_[stage].nodes - 1] : 0;
    for (const size_t needed_stage : plan::direct_dependencies(graph_.stages[stage])) {
      start_time = std::max(start_time, stage_end_times_[needed_stage].value_or(kInfinity));
    }
    return start_time;
  }

  Candidate choose_next_stage() const {
    Candidate best;
    for (size_t stage = 0; stage < timings_.size(); ++stage) {
      if (stage_end_times_[stage]) continue;

      // A stage that takes no time goes first, so that its dependants can compete for the node.
      const double priority = needs_node(stage) ? timings_[stage].remaining_seconds : kInfinity;
      const Candidate candidate{
          .stage = stage, .start_time = earliest_start_time(stage), .priority = priority};
      if (candidate.goes_before(best)) best = candidate;
    }
    return best;
  }

  const plan::Graph& graph_;
  const std::vector<StageTiming>& timings_;
  std::vector<double> node_free_times_;                 // sorted before each choice
  std::vector<std::optional<double>> stage_end_times_;  // not set until the stage is scheduled
};

}  // namespace

Estimate estimate(const plan::Graph& graph, const Forecast& forecast, unsigned nodes,
                  const engine::Options& options) {
  Estimate result{.nodes = nodes};
  engine::Options with_nodes = options;
  with_nodes.nodes = nodes;
  with_nodes.spreads_unhinted_steps = true;

  std::vector<StageTiming> timings(graph.stages.size());
  for (size_t stage = 0; stage < graph.stages.size(); ++stage) {
    const std::vector<PendingRun> runs = pending_runs(graph.stages[stage], forecast[stage]);
    timings[stage] = timing_of(runs, with_nodes);
    for (const PendingRun& pending : runs) {
      if (pending.history.seconds == 0) ++result.unknown_steps;
    }
  }
  find_longest_chains(graph, timings);

  result.critical_path = critical_path_of(timings);
  result.seconds = Simulation(graph, timings, nodes).run();
  return result;
}

}  // namespace slipway::cluster
