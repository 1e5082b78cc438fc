#pragma once

// The services and the state that all steps of one build share.

#include <set>
#include <string>
#include <utility>

#include "engine/host_state.hpp"
#include "engine/inputs/build_sources.hpp"
#include "engine/options.hpp"
#include "engine/run/resume_report.hpp"
#include "site/settings.hpp"
#include "team/team.hpp"

namespace slipway::engine {

// The constructor's arguments must outlive the Engine.
struct Engine {
  Engine(store::Store& the_store, const site::Settings& the_settings, BuildSources& the_sources,
         events::Tasks& the_tasks, const Options& the_options, cache::SharedCache& the_shared_cache,
         HostState& the_host)
      : store(the_store),
        settings(the_settings),
        sources(the_sources),
        tasks(the_tasks),
        options(the_options),
        shared_cache(the_shared_cache),
        host(the_host) {}

  store::Store& store;  // the local directory of images and cached steps
  const site::Settings& settings;
  BuildSources& sources;
  events::Tasks& tasks;
  const Options& options;
  cache::SharedCache& shared_cache;  // the build cache that several machines use
  HostState& host;
  team::Team* team = nullptr;  // set in a job that builds its stage together with other jobs

  ResumeReport resume_report{store, options, tasks};

  // The steps that a cluster job ran and that the user has already seen, as stage name and step number.
  std::set<std::pair<std::string, size_t>> shown_steps{};
};

}  // namespace slipway::engine
