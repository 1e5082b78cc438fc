// Decides which stages of a build become cluster jobs, and uploads the jobs' inputs to the shared cache, a
// build cache that all nodes use. Stages that need this host's SSH agent are first built locally.

#include "cluster/job_list.hpp"

#include <algorithm>
#include <variant>

#include "engine/schedule/builder.hpp"
#include "engine/schedule/spread_rule.hpp"

namespace slipway::cluster {
namespace {

bool uses_ssh_agent(const std::vector<PendingRun>& runs, const engine::Options& options) {
  for (const PendingRun& pending : runs) {
    for (const plan::Mount& mount : pending.run.mounts) {
      const auto* ssh = std::get_if<plan::SshMount>(&mount.what);
      if (ssh != nullptr && options.ssh_agents.contains(ssh->id)) return true;
    }
  }
  return false;
}

void warn_of_unspread_steps(engine::Engine& engine, const plan::Stage& stage,
                            const std::vector<PendingRun>& runs) {
  for (const plan::Step& step : stage.steps) {
    const auto* run = std::get_if<plan::Run>(&step.action);
    const auto pending = std::ranges::find(runs, run, [](const PendingRun& each) { return &each.run; });
    if (pending == runs.end() || !may_compile(*pending)) continue;
    if (run->spread_hint != plan::SpreadHint::None || !engine::mounts_credentials(*run)) continue;
    engine.tasks.warn(
        {.message = "this step mounts a secret or an SSH agent, so it runs on one node despite --nodes",
         .place = step.place,
         .remedy =
             R"(put "# slipway: spread" above the RUN if it may run more than once, or else "# slipway: no-spread")"});
  }
}

// Predicts which steps are cached and which must run. As a side effect, every step that is found in this
// host's local cache is uploaded to the shared cache.
Forecast forecast_and_publish(engine::Engine& engine, const plan::Graph& graph,
                              const std::vector<size_t>& targets) {
  return engine.tasks.perform("share what is cached", [&](const events::Tasks::Running& /*task*/) {
    return engine::forecast(engine, graph, targets);
  });
}

}  // namespace

JobList publish_job_list(engine::Engine& engine, const plan::Graph& graph, const std::vector<size_t>& targets,
                         const BuildSpec& spec, JobSize largest, const DefaultNodeRule& node_rule) {
  Forecast forecast = forecast_and_publish(engine, graph, targets);
  for (size_t stage = 0; stage < graph.stages.size(); ++stage) {
    if (!uses_ssh_agent(pending_runs(graph.stages[stage], forecast[stage]), engine.options)) continue;
    engine::Builder(engine, graph).build(stage);
    forecast = forecast_and_publish(engine, graph, targets);
  }

  JobList list{.jobs =
                   choose_jobs(graph, forecast, engine.settings.slurm.min_seconds, largest, engine.options)};
  if (list.jobs.empty()) return list;
  for (Job& job : list.jobs) {
    const plan::Stage& stage = graph.stages[job.stage];
    const std::vector<PendingRun> runs = pending_runs(stage, forecast[job.stage]);
    job.nodes = count_nodes(runs, job.size.cpus, engine.options, node_rule);
    if (engine.options.spreads_unhinted_steps) warn_of_unspread_steps(engine, stage, runs);
  }

  list.spec = engine.tasks.perform(
      "share the context and the bases",
      [&](const events::Tasks::Running& /*task*/) { return publish_spec(engine, graph, spec); });
  // Later cache keys depend on a step's files. So this host must use the same results as the workers do.
  engine.shared_cache.prefer_over_store();
  return list;
}

}  // namespace slipway::cluster
