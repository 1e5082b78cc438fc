#include "cluster/jobs.hpp"

#include <cmath>

namespace slipway::cluster {
namespace {

constexpr unsigned kCpusOfUnknown = 8;
constexpr uint64_t kMemoryOfUnknown = 2 * kGiB;  // for each core
constexpr uint64_t kWorkerMemory = 512 * kMiB;

bool has_hints(const plan::Graph& graph) {
  return std::ranges::any_of(graph.stages, [](const plan::Stage& stage) {
    return std::ranges::any_of(stage.steps, [](const plan::Step& step) {
      const auto* run = std::get_if<plan::Run>(&step.action);
      return run != nullptr && run->job_memory > 0;
    });
  });
}

Size size_for(const plan::Run& run, const engine::StepHistory& last, Size largest) {
  Size size{kCpusOfUnknown};
  // Twice what it used, so that a step which had too few cores gets more each time.
  if (last.seconds > 0)
    size.cpus = static_cast<unsigned>(std::ceil(std::min(2 * last.cpu_seconds / last.seconds, 1e6)));
  if (run.job_memory > 0)
    size.cpus = static_cast<unsigned>(std::min<uint64_t>(largest.memory / run.job_memory, largest.cpus));
  size.cpus = std::clamp(size.cpus, 1U, largest.cpus);
  const uint64_t guess = run.job_memory > 0 || last.seconds > 0 ? run.job_memory : kMemoryOfUnknown;
  size.memory =
      std::min(largest.memory, kWorkerMemory + std::max(guess * size.cpus, last.peak_memory * 3 / 2));
  return size;
}

}  // namespace

std::vector<std::pair<const plan::Run*, const engine::StepHistory*>> runs_ahead(
    const plan::Stage& stage, const std::vector<engine::StepForecast>& steps) {
  std::vector<std::pair<const plan::Run*, const engine::StepHistory*>> runs;
  for (size_t i = 0; i < steps.size(); ++i) {
    const auto* run = std::get_if<plan::Run>(&stage.steps[i].action);
    if (run != nullptr && steps[i].status != engine::StepForecast::Status::Cached)
      runs.emplace_back(run, &steps[i].last);
  }
  return runs;
}

std::vector<Job> choose_jobs(const plan::Graph& graph, const Forecast& forecast, double min_seconds,
                             Size largest) {
  const bool is_hinted = has_hints(graph);
  std::map<size_t, Job> jobs;
  std::vector<std::set<size_t>> needed_by(graph.stages.size());  // jobs, with no other job between
  for (size_t i = graph.stages.size(); i-- > 0;) {
    const auto runs = runs_ahead(graph.stages[i], forecast[i]);
    double seconds = 0;
    for (const auto& [run, last] : runs) {
      const bool is_known = last->seconds > 0 && last->is_of_this_text;
      seconds += last->seconds + (run->job_memory > 0 || (!is_known && !is_hinted) ? min_seconds : 0);
    }
    std::set<size_t> builders = needed_by[i];
    if (!runs.empty() && (seconds >= min_seconds || builders.size() > 1)) {
      for (const size_t later : builders) jobs[later].after.push_back(i);
      jobs[i].stage = i;
      builders = {i};
    }
    for (const auto& [run, last] : builders.empty() ? decltype(runs)() : runs) {
      Size& size = jobs[*builders.begin()].size;
      const Size wanted = size_for(*run, *last, largest);
      size = {std::max(size.cpus, wanted.cpus), std::max(size.memory, wanted.memory)};
    }
    for (const size_t earlier : plan::stages_needed(graph.stages[i]))
      needed_by[earlier].insert(builders.begin(), builders.end());
  }
  std::vector<Job> ordered;
  ordered.reserve(jobs.size());
  for (auto& job : jobs) ordered.push_back(std::move(job.second));
  return ordered;
}

}  // namespace slipway::cluster
