// Creates the objects that a command uses throughout, and chooses the shared caches (build caches that
// several machines use). Cluster jobs pass their results through the first --cache-to location.

#include "driver/services.hpp"

#include "driver/host_options.hpp"
#include "plan/arguments.hpp"

namespace slipway::driver {
namespace {

cache::Locations caches_for(const BuildRequest& request, engine::DryRun dry_run) {
  cache::Locations caches = request.caches;
  if (request.executor != Executor::Local) caches.from.push_back(workers_cache(request));
  if (dry_run == engine::DryRun::Yes) caches.to.clear();
  return caches;
}

void require_usable_node_count(const BuildRequest& request) {
  const unsigned nodes = request.nodes.value_or(1);
  if (nodes > 1 && request.executor == Executor::Local) {
    throw Error(Fault::Input, "--nodes needs a cluster, but this build runs on one host")
        .remedy("add --executor slurm, or use slipway jobs --nodes for another scheduler");
  }
  if (nodes > site::kMostNodesOfStage) {
    throw Error(Fault::Input, "--nodes " + std::to_string(nodes) + " is more nodes than can share a stage")
        .remedy("ask for at most " + std::to_string(site::kMostNodesOfStage));
  }
}

}  // namespace

// Proxy arguments are left out, since they do not change what is built.
Digest digest_of_build_arguments(const plan::Options& options) {
  KeyHasher hash("build arguments");
  for (const auto& [name, value] : options.build_args) {
    if (!plan::is_proxy_argument(name)) hash.add(name, value);
  }
  return hash.finish();
}

Services::Services(const HostRequest& host, const fs::path& store_path, const cache::Locations& caches,
                   events::Listener& listener)
    : settings(site::Settings::load()),
      options(prepare_host(host, settings)),
      registries(settings),
      store(store_path),
      tasks(listener),
      shared_cache(store, registries, caches, tasks) {
  if (host.verified_percent > 0 && !settings.compile_cache) {
    tasks.warn({.message = "--verify-compiles verifies nothing on this host, where the compile cache is off",
                .remedy = "remove compile_cache = false from [build] of the site settings"});
  }
}

Services::Services(const BuildRequest& request, engine::DryRun dry_run, events::Listener& listener)
    : Services(request.host, store::default_store_path(), caches_for(request, dry_run), listener) {
  for (const Warning& warning : request.flag_warnings) tasks.warn(warning);

  options.resume = request.resume;
  options.fail_fast = request.fail_fast;
  options.nodes = request.nodes;
  options.spreads_unhinted_steps = request.nodes.value_or(1) > 1;
  options.build_arguments = digest_of_build_arguments(request.plan);

  if (dry_run == engine::DryRun::No) require_usable_node_count(request);

  const bool has_workers = request.executor != Executor::Local && dry_run == engine::DryRun::No;
  if (!has_workers) return;
  if (options.spreads_unhinted_steps && !options.caches_compiles) {
    tasks.warn(
        {.message = "--nodes has no effect, because nodes share their compiles through the compile cache, "
                    "which is off",
         .remedy = "remove --no-compile-cache, or compile_cache = false from [build] of the site settings"});
  }
  if (request.plan.no_cache || !request.plan.no_cache_stages.empty()) run_id = random_hex(8);
  shared_cache.make_required(run_id);
}

cache::Location workers_cache(const BuildRequest& request) {
  if (request.caches.to.empty()) {
    throw Error(Fault::Input, "jobs pass their results through a shared cache, and none is named")
        .remedy("add --cache-to type=local,dest=DIR, with a directory that all nodes see");
  }
  return request.caches.to.front();
}

}  // namespace slipway::driver
