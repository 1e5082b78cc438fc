#pragma once

// What the three kinds of step have in common.
//
// A cache key must cover all that can change a step's files, and nothing that differs between hosts. It
// holds:
//   - the lineage: the keys of all earlier steps, so editing a step reruns the later ones, as users expect;
//   - the files that it runs on, apart from their times, since an earlier step may give other files
//     next time;
//   - the instruction's own meaning, but not its spelling or its line;
//   - the content of what it takes from elsewhere, but not how that came to be.

#include <functional>
#include <string>

#include "base/parallel.hpp"
#include "cache/shared_cache.hpp"
#include "engine/inputs/build_sources.hpp"
#include "engine/inputs/selection.hpp"
#include "engine/options.hpp"
#include "engine/run/cache_mount_export.hpp"
#include "engine/run/workspace.hpp"
#include "engine/schedule/key_inputs.hpp"
#include "events/tasks.hpp"
#include "plan/graph.hpp"
#include "sandbox/governor.hpp"
#include "store/trash.hpp"

namespace slipway::engine {

// What all steps of a build share.
struct Engine {
  Engine(store::Store& the_store, const site::Settings& the_settings, BuildSources& the_sources,
         events::Tasks& the_tasks, const Options& the_options, cache::SharedCache& the_shared_cache)
      : store(the_store),
        settings(the_settings),
        sources(the_sources),
        tasks(the_tasks),
        options(the_options),
        shared(the_shared_cache) {}

  store::Store& store;
  const site::Settings& settings;
  BuildSources& sources;
  events::Tasks& tasks;
  const Options& options;
  cache::SharedCache& shared;
  LowerDirectoryCache lower_cache{store};
  store::Trash trash{store};
  sandbox::Governor governor{options.budget};
  CacheMountExport mounts{store, shared};
  std::set<std::pair<std::string, size_t>> shown_steps{};  // that ran elsewhere, by stage and number
  ThreadPool chores{1};                                    // work that no step should wait for
};

// A stage as far as it has come.
struct StageState {
  store::SnapshotPtr snapshot;
  Digest lineage;
  bool uncached = false;            // the cache was ruled out for this stage, or for one that it is built on
  std::optional<Digest> last_step;  // the key that it is cached under
  bool ran = false;                 // in this build
};

// One step's view of the build.
struct StepContext {
  Engine& engine;
  const plan::Graph& graph;
  const StageState& state;
  const plan::Stage& own_stage;
  size_t number;
  // The result of a stage that the step reads. All of them are finished.
  std::function<store::SnapshotPtr(size_t)> stage;

  // A key that already holds what the step runs on.
  KeyHasher key(std::string_view kind) const;
  std::string name_of(const plan::Source& source) const;
  image::NodePtr tree() const { return engine.sources.tree(state.snapshot); }
};

StepInput take(const StepContext& context, const plan::Source& source, const FileRequest& request);

// What a step did.
struct StepOutput {
  StepOutput(image::NodePtr changes) : diff(std::move(changes)) {}  // NOLINT(*-explicit-*)

  image::NodePtr diff;
  bool resumed = false;
  std::function<void()> clean_up;  // for when the result is in the cache
};

// A step whose key is known. It refers to its context and its instruction.
struct PreparedStep {
  Digest key;
  std::function<StepOutput(const events::Tasks::Running&, const Digest& key)> run;
  KeyInputs key_inputs;
};

PreparedStep prepare(const StepContext& context, const plan::Step& step);
PreparedStep prepare(const StepContext& context, const plan::Run& run);
PreparedStep prepare(const StepContext& context, const plan::Copy& copy);
PreparedStep prepare(const StepContext& context, const plan::MakeDirectory& make);

}  // namespace slipway::engine
