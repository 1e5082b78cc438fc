#pragma once

// Bundles what a building command needs throughout: the settings, the registry clients, progress reporting,
// the store (the local directory of images and cached steps) and the cache that is shared
// with other machines.

#include "cache/shared_cache.hpp"
#include "driver/request.hpp"
#include "engine/host_state.hpp"
#include "engine/inputs/context_directory.hpp"
#include "engine/options.hpp"
#include "events/tasks.hpp"
#include "registry/registries.hpp"
#include "site/settings.hpp"
#include "store/store.hpp"

namespace slipway::driver {

// The objects that live as long as one command.
// `build`, `plan`, `jobs` and `worker` all start by making these objects.
struct Services {
  Services(const HostRequest& host, const fs::path& store_path, const cache::Locations& caches,
           events::Listener& listener);
  // For a command that takes the flags of `build`. A dry run writes to no shared cache.
  Services(const BuildRequest& request, engine::DryRun dry_run, events::Listener& listener);

  engine::HostState make_host_state() { return {store, shared_cache, tasks, options.budget}; }

  const site::Settings settings;
  engine::Options options;
  registry::Registries registries;
  store::Store store;
  events::Tasks tasks;
  cache::SharedCache shared_cache;
  // A random id, set only if a build with cluster workers has --no-cache or --no-cache-filter.
  // Only results that were published with this id then count as cached.
  std::string run_id;
};

// See engine::Options::build_arguments.
Digest digest_of_build_arguments(const plan::Options& options);

// The shared cache through which workers (the jobs of a cluster build) pass their results.
// A request without --cache-to is an input error.
cache::Location workers_cache(const BuildRequest& request);

}  // namespace slipway::driver
