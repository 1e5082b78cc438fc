#pragma once

// Carries the content of cache mounts, such as a compiler cache, from host to host through the shared cache:
// a directory or registry that several machines use.

#include <map>
#include <mutex>
#include <string>

#include "base/once.hpp"
#include "cache/shared_cache.hpp"
#include "engine/run/run_spec.hpp"
#include "events/tasks.hpp"

namespace slipway::engine {

// Thread-safe.
class CacheMountExport {
 public:
  CacheMountExport(store::Store& store, cache::SharedCache& shared, events::Tasks& tasks)
      : store_(store), shared_(shared), tasks_(tasks) {}

  // Call before a RUN starts. Each cache mount that this host lacks is filled from the shared cache, if the
  // shared cache has that mount.
  // The mounts are later published to `destinations`.
  void fetch(const RunSpec& spec, const cache::Destinations& destinations);

  // Uploads the cache mounts that steps have used, if the build exports cache mounts.
  // Content is not merged: the last host to publish a cache mount wins.
  // A cache mount that cannot be read is left out, with a warning.
  void publish();

 private:
  struct UsedMount {
    std::string id;
    cache::Destinations destinations;
  };

  void fetch_mount(const plan::CacheMount& mount, const Digest& identity,
                   const cache::Destinations& destinations);
  bool mark_used(const Digest& identity, const UsedMount& mount);
  void publish_mount(const Digest& identity, const UsedMount& mount);

  store::Store& store_;
  cache::SharedCache& shared_;
  events::Tasks& tasks_;
  PerKey<Digest, std::mutex> fetch_mutexes_;  // by identity: the digest that names a cache mount

  std::mutex mutex_;
  // Each cache mount used since the last publish(), by identity. Guarded by mutex_.
  std::map<Digest, UsedMount> used_;
};

}  // namespace slipway::engine
