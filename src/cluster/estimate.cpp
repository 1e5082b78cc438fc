#include "cluster/estimate.hpp"

#include <cmath>

namespace slipway::cluster {

Estimate estimate(const plan::Graph& graph, const Forecast& forecast, unsigned nodes) {
  Estimate result{nodes};
  const size_t count = graph.stages.size();
  std::vector<double> own(count);
  std::vector<double> onward(count);       // from its start to the end of the build, with nodes enough
  std::vector<size_t> next(count, count);  // on that path
  for (size_t i = count; i-- > 0;) {
    for (const auto& run : runs_ahead(graph.stages[i], forecast[i])) {
      own[i] += run.second->seconds;
      result.unknown_steps += run.second->seconds == 0 ? 1 : 0;
    }
    onward[i] += own[i];
    for (const size_t earlier : plan::stages_needed(graph.stages[i])) {
      if (next[earlier] != count && onward[i] <= onward[earlier]) continue;
      onward[earlier] = onward[i];
      next[earlier] = i;
    }
  }
  for (size_t i = std::ranges::max_element(onward) - onward.begin(); i < count; i = next[i]) {
    if (own[i] > 0) result.critical_path.emplace_back(i, own[i]);
  }

  // Of the stages that can start soonest, the one with the longest way to go is first.
  std::vector<double> free_at(std::min<size_t>(nodes, count));
  std::map<size_t, double> ends;
  while (ends.size() < count) {
    double& node = *std::ranges::min_element(free_at);
    std::tuple<double, double, size_t> best{HUGE_VAL, 0, 0};
    for (size_t i = 0; i < count; ++i) {
      double start = ends.contains(i) ? HUGE_VAL : own[i] > 0 ? node : 0;
      for (const size_t earlier : plan::stages_needed(graph.stages[i]))
        start = std::max(start, ends.contains(earlier) ? ends[earlier] : HUGE_VAL);
      best = std::min(best, {start, own[i] > 0 ? -onward[i] : -HUGE_VAL, i});
    }
    const size_t stage = std::get<2>(best);
    ends[stage] = std::get<0>(best) + own[stage];
    if (own[stage] > 0) node = ends[stage];
    result.seconds = std::max(result.seconds, ends[stage]);
  }
  return result;
}

}  // namespace slipway::cluster
