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

// Proxy arguments are left out, since they do not change what is built.
Digest digest_of_build_arguments(const plan::Options& options) {
  KeyHasher hash("build arguments");
  for (const auto& [name, value] : options.build_args) {
    if (!plan::is_proxy_argument(name)) hash.add(name, value);
  }
  return hash.finish();
}

}  // namespace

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
  options.resume = request.resume;
  options.fail_fast = request.fail_fast;
  options.build_arguments = digest_of_build_arguments(request.plan);

  const bool has_workers = request.executor != Executor::Local && dry_run == engine::DryRun::No;
  if (!has_workers) return;
  if (request.plan.no_cache || !request.plan.no_cache_stages.empty()) run_id = random_hex(8);
  shared_cache.make_required(run_id);
}

cache::Location workers_cache(const BuildRequest& request) {
  if (request.resume) {
    throw Error(
        Fault::Input,
        "--resume cannot be used with jobs, since resumed steps are never published to a shared cache")
        .remedy("leave --resume out: finished steps are kept in any case");
  }
  if (request.caches.to.empty()) {
    throw Error(Fault::Input, "jobs pass their results through a shared cache, and none is named")
        .remedy("add --cache-to type=local,dest=DIR, with a directory that all nodes see");
  }
  return request.caches.to.front();
}

}  // namespace slipway::driver
