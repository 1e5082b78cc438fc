// Implements `slipway jobs` and `slipway worker`, which spread a build over a cluster. The first command
// uploads a "build spec" (the Dockerfile with its options and resolved inputs) to a cache that all nodes
// share. Each worker fetches the spec, and builds one stage into that shared cache.

#include "driver/workers.hpp"

#include <algorithm>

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

void build_stage_of_spec(Services& services, const cluster::BuildSpec& spec, const std::string& stage_name) {
  engine::RemoteFetcher fetcher(services.store, services.settings, services.options);
  engine::BuildSources sources(services.store, services.settings, services.registries, fetcher,
                               services.shared_cache, services.tasks,
                               {.named = spec.named_contexts, .given = spec.resolved_inputs});
  const plan::Graph graph =
      plan::make_graph(dockerfile::parse(spec.dockerfile, spec.file_name), spec.plan, sources);

  const auto stage = std::ranges::find(graph.stages, lower(stage_name), &plan::Stage::name);
  if (stage == graph.stages.end()) {
    throw Error(Fault::Input, "the build spec has no stage " + quote(stage_name))
        .remedy("run a command that slipway jobs has printed");
  }
  engine::Engine engine(services.store, services.settings, sources, services.tasks, services.options,
                        services.shared_cache);
  engine::Builder(engine, graph).build(stage - graph.stages.begin());
}

}  // namespace

std::vector<WorkerJob> publish_jobs(const BuildRequest& request, events::Listener& listener) {
  const std::unique_ptr<Frontend> frontend = make_frontend(request, engine::DryRun::No);
  Services services(request, engine::DryRun::No, listener);
  PlannedBuild planned(services, *frontend, request.plan, SmokeTests::Skip, engine::DryRun::No);

  const plan::Graph& graph = planned.graph();
  const cluster::JobSize largest_job{services.options.budget.cpus, services.options.budget.memory};
  const cluster::JobList list =
      cluster::publish_job_list(planned.engine(), graph, planned.target(), planned.spec(), largest_job);
  services.shared_cache.finish();
  if (!list.spec.secrets.empty()) {
    services.tasks.warn(
        {.message = "a step needs a credential in a URL, which the shared cache does not hold",
         .remedy = "add " + list.spec.flags_for_secrets + " to each worker's command"});
  }

  std::vector<WorkerJob> jobs;
  for (const cluster::Job& listed : list.jobs) {
    WorkerJob job{
        .stage = graph.stages[listed.stage].name, .cpus = listed.size.cpus, .memory = listed.size.memory};
    for (const size_t earlier : listed.after) job.after.push_back(graph.stages[earlier].name);
    job.command = cluster::worker_command("slipway", workers_cache(request), list.spec.name, job.stage,
                                          flags_for_workers(request.host));
    jobs.push_back(std::move(job));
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

  cluster::restore_withheld(spec, services.options.secrets);
  services.options.project = spec.project;
  // Any build argument other than a proxy setting would change the cache keys, and the host that submitted
  // the job would not find the results.
  for (const auto& [name, value] : request.build_args) {
    if (plan::is_proxy_argument(name)) spec.plan.build_args.emplace(name, value);
  }
  retry_after_repair(services, [&] { build_stage_of_spec(services, spec, request.stage); });
}

}  // namespace slipway::driver
