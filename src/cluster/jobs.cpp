// Chooses the stages that get a cluster job, and sizes each job from its steps' recorded usage and memory
// hints. A hint is a comment "# slipway: job-memory SIZE" in the Dockerfile, which gives the memory that one
// compiler process of a RUN step needs.

#include "cluster/jobs.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>
#include <variant>

#include "base/units.hpp"
#include "engine/schedule/spread_rule.hpp"

namespace slipway::cluster {
namespace {

// A larger job waits longer in the queue. A job that is too small runs slowly, or runs out of memory. These
// two numbers size a step that has neither a hint nor a recorded earlier run.
constexpr unsigned kDefaultCpus = 8;
constexpr uint64_t kDefaultMemoryPerCpu = 2 * kGiB;
// The memory for the worker process itself, on top of the memory for the step.
constexpr uint64_t kWorkerMemory = 512 * kMiB;
// A step gets this multiple of the cores that it used. So a step that had too few cores gets more each time.
constexpr double kCpuGrowth = 2;
// Keeps an absurd record within the range of `unsigned`.
constexpr double kMostRecordedCpus = 1e6;

// The hint is the memory of one compiler process.
bool has_memory_hint(const plan::Run& run) { return run.job_memory > 0; }

bool has_any_memory_hint(const plan::Graph& graph) {
  for (const plan::Stage& stage : graph.stages) {
    for (const plan::Step& step : stage.steps) {
      const auto* run = std::get_if<plan::Run>(&step.action);
      if (run != nullptr && has_memory_hint(*run)) return true;
    }
  }
  return false;
}

// Decides whether a stage is "heavy", which means worth a job of its own: its uncached RUN steps may compile
// something, or together took at least `min_seconds` last time.
class HeavyStageRule {
 public:
  HeavyStageRule(const plan::Graph& graph, double min_seconds, const engine::Options& options)
      : options_(options), min_seconds_(min_seconds), graph_has_hints_(has_any_memory_hint(graph)) {}

  bool is_heavy(const std::vector<PendingRun>& runs) const {
    double seconds = 0;
    for (const PendingRun& pending : runs) {
      // The time of a step says little once the step's command has been edited.
      const bool has_valid_record = pending.history.seconds > 0 && pending.history.is_of_same_instruction;
      const bool may_compile = has_memory_hint(pending.run) || (!has_valid_record && !graph_has_hints_);
      if (may_compile) return true;

      const engine::CompileTimes times = pending.history.compiles.value_or(engine::CompileTimes());
      const bool is_compile =
          times.compiling + times.saved > 0 || pending.run.spread_hint == plan::SpreadHint::Spread;
      if (is_compile && options_.nodes > 1U && engine::may_spread(pending.run, options_)) return true;

      // The last run may have been quick only because it had many nodes, or found its compiles in the cache.
      seconds += std::max(pending.history.seconds, times.serial + times.compiling + times.saved);
    }
    return seconds >= min_seconds_;
  }

 private:
  const engine::Options& options_;
  double min_seconds_;
  bool graph_has_hints_;
};

unsigned wanted_cpus(const PendingRun& pending, JobSize largest) {
  if (has_memory_hint(pending.run)) {
    const uint64_t compilers_that_fit = largest.memory / pending.run.job_memory;
    return static_cast<unsigned>(std::min<uint64_t>(compilers_that_fit, largest.cpus));
  }
  if (pending.history.seconds > 0) {
    const double cpus = kCpuGrowth * pending.history.cpu_seconds / pending.history.seconds;
    return static_cast<unsigned>(std::ceil(std::min(cpus, kMostRecordedCpus)));
  }
  return kDefaultCpus;
}

uint64_t wanted_memory(const PendingRun& pending, unsigned cpus) {
  uint64_t predicted = 0;
  if (has_memory_hint(pending.run)) {
    predicted = pending.run.job_memory * cpus;
  } else if (pending.history.seconds <= 0) {
    predicted = kDefaultMemoryPerCpu * cpus;
  }

  // Half of the recorded peak is added as a margin.
  const uint64_t recorded = pending.history.peak_memory * 3 / 2;
  return kWorkerMemory + std::max(predicted, recorded);
}

// Enlarges a job until each of the steps fits, as far as `largest` allows.
void grow_to_fit(JobSize& size, const std::vector<PendingRun>& runs, JobSize largest) {
  for (const PendingRun& pending : runs) {
    const unsigned cpus = std::clamp(wanted_cpus(pending, largest), 1U, largest.cpus);
    const uint64_t memory = std::min(wanted_memory(pending, cpus), largest.memory);
    size.cpus = std::max(size.cpus, cpus);
    size.memory = std::max(size.memory, memory);
  }
}

}  // namespace

std::vector<PendingRun> pending_runs(const plan::Stage& stage,
                                     const std::vector<engine::StepForecast>& steps) {
  std::vector<PendingRun> runs;
  for (size_t i = 0; i < steps.size(); ++i) {
    const auto* run = std::get_if<plan::Run>(&stage.steps[i].action);
    const bool is_cached = steps[i].status == engine::StepForecast::Status::Cached;
    if (run != nullptr && !is_cached) runs.push_back({.run = *run, .history = steps[i].last});
  }
  return runs;
}

// The stages are visited from last to first, so the jobs that need a stage are known before that stage is
// visited. Throughout, a job is identified by the index of its stage.
std::vector<Job> choose_jobs(const plan::Graph& graph, const Forecast& forecast, double min_seconds,
                             JobSize largest, const engine::Options& options) {
  const HeavyStageRule rule(graph, min_seconds, options);
  std::map<size_t, Job> jobs;
  // For each stage, the jobs that need the stage directly, or through stages that have no job.
  std::vector<std::set<size_t>> needing_jobs(graph.stages.size());

  for (size_t stage = graph.stages.size(); stage-- > 0;) {
    const std::vector<PendingRun> runs = pending_runs(graph.stages[stage], forecast[stage]);
    std::set<size_t> building_jobs = needing_jobs[stage];

    const bool gets_own_job = !runs.empty() && (rule.is_heavy(runs) || building_jobs.size() > 1);
    if (gets_own_job) {
      for (const size_t dependant : needing_jobs[stage]) jobs[dependant].after.push_back(stage);
      jobs[stage].stage = stage;
      building_jobs = {stage};
    }

    // If the stage has steps to run, at most one job builds the stage.
    if (!building_jobs.empty()) grow_to_fit(jobs[*building_jobs.begin()].size, runs, largest);

    for (const size_t needed_stage : plan::direct_dependencies(graph.stages[stage])) {
      needing_jobs[needed_stage].insert(building_jobs.begin(), building_jobs.end());
    }
  }

  std::vector<Job> ordered_jobs;
  ordered_jobs.reserve(jobs.size());
  for (auto& [stage, job] : jobs) ordered_jobs.push_back(std::move(job));
  return ordered_jobs;
}

}  // namespace slipway::cluster
