#pragma once

// The services and the state that all steps of one build share.

#include <atomic>
#include <set>
#include <string>
#include <utility>

#include "base/parallel.hpp"
#include "cache/compile_cache.hpp"
#include "cache/shared_cache.hpp"
#include "engine/inputs/build_sources.hpp"
#include "engine/options.hpp"
#include "engine/run/cache_mount_export.hpp"
#include "engine/run/lower_directory_cache.hpp"
#include "engine/run/resume_report.hpp"
#include "events/tasks.hpp"
#include "sandbox/governor.hpp"
#include "site/settings.hpp"
#include "store/store.hpp"
#include "store/trash.hpp"
#include "team/team.hpp"

namespace slipway::engine {

// The constructor's arguments must outlive the Engine.
struct Engine {
  Engine(store::Store& the_store, const site::Settings& the_settings, BuildSources& the_sources,
         events::Tasks& the_tasks, const Options& the_options, cache::SharedCache& the_shared_cache)
      : store(the_store),
        settings(the_settings),
        sources(the_sources),
        tasks(the_tasks),
        options(the_options),
        shared_cache(the_shared_cache) {}

  store::Store& store;  // the local directory of images and cached steps
  const site::Settings& settings;
  BuildSources& sources;
  events::Tasks& tasks;
  const Options& options;
  cache::SharedCache& shared_cache;  // the build cache that several machines use
  team::Team* team = nullptr;        // set in a job that builds its stage together with other jobs

  LowerDirectoryCache lower_cache{store};
  store::Trash trash{store};
  sandbox::Governor governor{options.budget};  // pauses processes to stay within the memory limit
  CacheMountExport cache_mount_export{store, shared_cache, tasks};
  cache::CompileCache compile_cache{store, shared_cache};
  std::atomic<bool> has_warned_of_no_compile_cache = false;
  ResumeReport resume_report{store, options, tasks};

  // The steps that a cluster job ran and that the user has already seen, as stage name and step number.
  std::set<std::pair<std::string, size_t>> shown_steps{};
  // One thread for work that no step should wait for, such as flushing the store.
  ThreadPool background{1};
};

}  // namespace slipway::engine
