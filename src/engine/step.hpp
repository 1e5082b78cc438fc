#pragma once

// What the three kinds of step have in common: RUN, COPY (with ADD) and WORKDIR.
//
// A step is handled in two phases. prepare() computes the step's cache key, which is cheap.
// PreparedStep::run does the work, and is called only if no cache has a result for the key.
//
// A cache key must cover everything that can change a step's files, and nothing that differs between hosts.
// A key covers:
//   - The keys of all earlier steps. Editing a step therefore reruns the later steps, as users expect.
//   - The files that the step runs on, apart from their times. An earlier step with an unchanged key may
//     produce different files when it runs again.
//   - The meaning of the instruction, but not its spelling or its line number.
//   - The content of the files that the step reads from other sources, but not how those files were made.

#include <functional>
#include <optional>
#include <string_view>

#include "engine/engine.hpp"
#include "engine/inputs/selection.hpp"
#include "engine/schedule/key_inputs.hpp"
#include "engine/schedule/step_finder.hpp"
#include "events/tasks.hpp"
#include "plan/graph.hpp"
#include "sandbox/reads/reads.hpp"
#include "store/snapshot.hpp"

namespace slipway::engine {

// The state of a stage between two steps.
struct StageState {
  // The stage's file system at this point.
  store::SnapshotPtr snapshot;
  // A hash of the base's files and of the keys of all steps so far.
  Digest lineage;
  // --no-cache or --no-cache-filter applies to this stage, or to a stage in its FROM chain.
  bool no_cache = false;
  // The key under which the previous step's result is stored.
  std::optional<Digest> previous_step_key;
  // The previous step ran in this build, and did not come from a cache.
  bool previous_step_ran = false;
};

// What one step can see of the build.
struct StepContext {
  Engine& engine;
  const plan::Graph& graph;
  const StageState& state;  // just before the step
  const plan::Stage& stage;
  size_t step_number;  // an index into stage.steps
  // Returns the final snapshot of a stage that the step reads. All such stages have finished.
  std::function<store::SnapshotPtr(size_t)> snapshot_of_stage;
  // Returns the StepFinder of `graph`. Only a step that runs may call this function.
  std::function<const StepFinder&()> step_finder;

  // Begins the step's cache key with the earlier steps' keys and the files that the step runs on.
  KeyHasher begin_key(std::string_view purpose) const;
  // The files that the step runs on. The first call may have to fetch and unpack the base image.
  image::NodePtr tree() const { return engine.sources.tree(state.snapshot); }
};

// The files that a COPY or a mount reads from a context, an image or another stage.
StepInput resolve_input(const StepContext& context, const plan::Source& source, const FileRequest& request);

// What running a step has produced.
struct StepOutput {
  image::NodePtr diff;             // the files that the step added, changed or deleted
  bool resumed = false;            // the step continued from the files of a failed run
  bool is_reused = false;          // the step did not run, since nothing that it reads has changed
  sandbox::Reads reads;            // what the command looked at, if that was tracked
  std::function<void()> clean_up;  // if set, must be called once the result is in the cache
  // Set if another job has finished the step first. `diff` then means nothing.
  std::optional<store::StepResult> result_of_other_job;
};

// A step whose cache key is known.
struct PreparedStep {
  Digest key;
  // Does the work, and prints to the task. The second argument is `key`.
  std::function<StepOutput(const events::Tasks::Running&, const Digest&)> run;
  KeyInputs key_inputs;  // what went into the key, for explaining a later cache miss
};

// Computes a step's cache key. The result refers to both arguments, which must outlive it.
PreparedStep prepare(const StepContext& context, const plan::Step& step);

// The part of prepare() that depends on the kind of step. See run/run_step.cpp and copy/copy_step.cpp.
PreparedStep prepare(const StepContext& context, const plan::Run& run);
PreparedStep prepare(const StepContext& context, const plan::Copy& copy);
PreparedStep prepare(const StepContext& context, const plan::MakeDirectory& workdir);

// Whether the step is a COPY --link or an ADD --link, whose key does not depend on earlier steps.
bool is_linked_copy(const plan::Step& step);

}  // namespace slipway::engine
