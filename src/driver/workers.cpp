// Implements `slipway jobs` and `slipway worker`, which spread a build over a cluster. The first command
// uploads a "build spec" (the Dockerfile with its options and resolved inputs) to a cache that all nodes
// share. Each worker fetches the spec, and builds one stage into that shared cache.

#include "driver/workers.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <iterator>
#include <optional>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "cluster/job_directory.hpp"
#include "cluster/job_list.hpp"
#include "cluster/slurm.hpp"
#include "cluster/withheld.hpp"
#include "doctor/host_checks.hpp"
#include "driver/host_options.hpp"
#include "driver/planned_build.hpp"
#include "driver/repair.hpp"
#include "engine/schedule/builder.hpp"
#include "plan/arguments.hpp"
#include "store/scratch.hpp"

namespace slipway::driver {
namespace {

// A worker's results go to the shared cache.
// So the worker's whole store (its own directory of images and cached steps) can be on the node's local disk.
fs::path workers_store_path() {
  if (environment_variable("SLIPWAY_STORE")) return store::default_store_path();
  const std::optional<fs::path> scratch = store::node_scratch();
  if (!scratch) return store::default_store_path();
  const std::string node_name = environment_variable(cluster::Slurm::node_name_variable()).value_or("worker");
  return *scratch / ("store-" + node_name);
}

team::Membership membership_of(const WorkerRequest& request) {
  struct utsname host {};
  ::uname(&host);
  return {.team = KeyHasher("team")
                      .add("id", request.team)
                      .add("spec", request.spec)
                      .add("stage", lower(request.stage))
                      .finish(),
          .size = request.nodes,
          .number = request.node_number,
          .node = environment_variable(cluster::Slurm::node_name_variable()).value_or(host.nodename)};
}

size_t index_of_stage(const plan::Graph& graph, const std::string& name) {
  const auto stage = std::ranges::find(graph.stages, lower(name), &plan::Stage::name);
  if (stage != graph.stages.end()) return stage - graph.stages.begin();
  throw Error(Fault::Input, "the build spec has no stage " + quote(name))
      .remedy("run a command that slipway jobs has printed");
}

void require_cached(engine::Engine& engine, const plan::Graph& graph, const std::string& name) {
  const size_t stage = index_of_stage(graph, name);
  const engine::Forecast forecast = engine::forecast(engine, graph, {stage});
  if (cluster::pending_runs(graph.stages[stage], forecast[stage]).empty()) return;
  throw Error(Fault::Host,
              "the jobs of the stage " + quote(name) + " have ended, but the shared cache lacks its result")
      .remedy("build again, which continues from the finished steps");
}

// `team` is null if no other job builds the stage.
void build_stage_of_spec(Services& services, const cluster::BuildSpec& spec, const WorkerRequest& request,
                         team::Team* team) {
  engine::RemoteFetcher fetcher(services.store, services.settings, services.options);
  engine::BuildSources sources(services.store, services.settings, services.registries, fetcher,
                               services.shared_cache, services.tasks,
                               {.named = spec.named_contexts, .given = spec.resolved_inputs});
  const dockerfile::Dockerfile file = dockerfile::parse(spec.dockerfile, spec.file_name);
  const plan::Graph graph = plan::make_graph(file, spec.plan, sources);
  services.options.stage_names = stage_names_in(file);

  const size_t stage = index_of_stage(graph, request.stage);
  engine::HostState host = services.make_host_state();
  engine::Engine engine(services.store, services.settings, sources, services.tasks, services.options,
                        services.shared_cache, host);
  engine.team = team;
  for (const std::string& name : request.after) require_cached(engine, graph, name);
  engine::Builder(engine, graph).build(stage);
}

}  // namespace

std::vector<WorkerJob> publish_jobs(const BuildRequest& request, events::Listener& listener) {
  const std::unique_ptr<Frontend> frontend = make_frontend(request, engine::DryRun::No);
  Services services(request, engine::DryRun::No, listener);
  engine::HostState host = services.make_host_state();
  PlannedBuild planned({services, host, services.options}, *frontend, request.plan, SmokeTests::Skip,
                       engine::DryRun::No);

  const plan::Graph& graph = planned.graph();
  const cluster::JobSize largest_job{services.options.budget.cpus, services.options.budget.memory};
  // Without --nodes each stage is listed once, as the programs that read the list may expect.
  const cluster::JobList list = cluster::publish_job_list(
      planned.engine(), graph, planned.require_all_images(), planned.spec(), largest_job, {.most_nodes = 1});
  services.shared_cache.finish();
  if (!list.spec.secrets.empty()) {
    services.tasks.warn(
        {.message = "a step needs a credential in a URL, which the shared cache does not hold",
         .remedy = "add " + list.spec.flags_for_secrets + " to each worker's command"});
  }

  constexpr size_t kTeamIdBytes = 6;
  const std::string team_id = random_hex(kTeamIdBytes);
  std::vector<WorkerJob> jobs;
  for (const cluster::Job& listed : list.jobs) {
    WorkerJob job{.stage = graph.stages[listed.stage].name,
                  .cpus = listed.size.cpus,
                  .memory = listed.size.memory,
                  .nodes = listed.nodes};
    for (const size_t earlier : listed.after) job.after.push_back(graph.stages[earlier].name);

    for (; job.node_number <= job.nodes; ++job.node_number) {
      std::vector<std::string> flags = cluster::flags_for_nodes(job.nodes, services.options);
      if (job.nodes > 1) {
        flags.push_back(fmt::format("{}={}", cluster::kTeamFlag, team_id));
        flags.push_back(fmt::format("{}={}", cluster::kNodeNumberFlag, job.node_number));
      }
      std::ranges::copy(flags_for_workers(request), std::back_inserter(flags));
      job.command =
          cluster::worker_command("slipway", workers_cache(request), list.spec.name, job.stage, flags);
      jobs.push_back(job);
    }
  }
  return jobs;
}

void run_worker(const WorkerRequest& request, events::Listener& listener) {
  const cache::Locations caches{.from = {request.cache}, .to = {request.cache}};
  Services services(request.host, workers_store_path(), caches, listener);
  doctor::require_containers(services.store);

  // The run id, which marks the results of one --no-cache build, is in the build spec. The spec must be
  // fetched from the cache. So this first call has no id.
  services.shared_cache.make_required("");
  cluster::BuildSpec spec = cluster::fetch_spec(services.shared_cache, request.spec);
  services.shared_cache.make_required(spec.run_id);
  services.shared_cache.prefer_over_store();

  engine::Options& options = services.options;
  options.has_credential_in_url = !spec.withheld.empty();
  cluster::restore_withheld(spec, options.secrets);
  options.project = spec.project;
  options.build_arguments = digest_of_build_arguments(spec.plan);
  options.resume = request.resume;
  options.shares_failed_attempts = true;
  options.spreads_unhinted_steps = request.spreads_unhinted_steps;
  // Any build argument other than a proxy setting would change the cache keys, and the host that submitted
  // the job would not find the results.
  for (const auto& [name, value] : request.build_args) {
    if (plan::is_proxy_argument(name)) spec.plan.build_args.emplace(name, value);
  }

  retry_after_repair(services, [&] {
    std::optional<team::Team> team;
    if (request.nodes > 1) team.emplace(services.shared_cache, membership_of(request));
    build_stage_of_spec(services, spec, request, team ? &*team : nullptr);
  });
}

}  // namespace slipway::driver
