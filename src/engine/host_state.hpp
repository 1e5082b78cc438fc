#pragma once

// What all the builds of one command share, so that their steps stay within one budget and each step runs
// once.

#include <atomic>

#include "base/interrupt.hpp"
#include "base/once.hpp"
#include "base/parallel.hpp"
#include "cache/compile_cache.hpp"
#include "cache/shared_cache.hpp"
#include "engine/run/cache_mount_export.hpp"
#include "engine/run/lower_directory_cache.hpp"
#include "events/tasks.hpp"
#include "sandbox/governor.hpp"
#include "store/snapshot.hpp"
#include "store/store.hpp"
#include "store/trash.hpp"

namespace slipway::engine {

// Remembers what the store has, so a new HostState is needed after a repair of the store.
// The constructor's arguments must outlive the HostState.
struct HostState {
  HostState(store::Store& store, cache::SharedCache& shared_cache, events::Tasks& tasks,
            const sandbox::Budget& budget)
      : lower_cache(store),
        trash(store),
        governor(budget),
        cache_mount_export(store, shared_cache, tasks),
        compile_cache(store, shared_cache) {}

  LowerDirectoryCache lower_cache;
  store::Trash trash;
  sandbox::Governor governor;  // pauses processes to stay within the memory limit
  CacheMountExport cache_mount_export;
  cache::CompileCache compile_cache;
  std::atomic<bool> has_warned_of_no_compile_cache = false;

  PerKey<Digest, Once<store::StepResult>> executed_steps;  // by cache key
  Once<Fd> step_lock_file;  // a build whose steps are all cached never opens it
  StopSource stop_source;   // for --fail-fast

  // One thread for work that no step should wait for, such as flushing the store.
  ThreadPool background{1};
};

}  // namespace slipway::engine
