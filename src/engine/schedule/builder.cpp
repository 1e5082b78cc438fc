// Builds each stage on a thread of its own. A step's result comes from a cache, or else the step runs and its
// result is saved in the store (Slipway's local cache directory). Each result extends the stage's "snapshot":
// the state of its file system.

#include "engine/schedule/builder.hpp"

#include <algorithm>
#include <map>
#include <thread>

#include "base/units.hpp"
#include "engine/schedule/last_key.hpp"
#include "engine/schedule/step_cache.hpp"

namespace slipway::engine {
namespace {

using Kind = plan::Source::Kind;

// After a step that took this long, the store is flushed at once, and not only at the end of the build.
// A power cut then cannot lose the step's result.
constexpr double kFlushAfterSeconds = 30;

// The stages whose layers the target's image holds: the target and its chain of FROM stages, bottom first.
std::vector<size_t> from_chain(const plan::Graph& graph, size_t target) {
  std::vector<size_t> chain{target};
  while (graph.stages[chain.back()].base.kind == Kind::Stage) {
    chain.push_back(graph.stages[chain.back()].base.stage);
  }
  std::ranges::reverse(chain);
  return chain;
}

// Labels the image, and each resumed step (a step that continued from a failed run's files) in
// the image's history.
void mark_resumed(BuiltStage& built) {
  built.config.labels[store::kResumedLabel] = "true";
  const std::vector<store::SnapshotPtr> chain = store::chain_of(built.snapshot);
  for (size_t i = 1; i < chain.size(); ++i) {
    if (chain[i]->step().resumed) built.config.history.at(built.history_of_step[i - 1]).comment = "resumed";
  }
}

}  // namespace

Builder::Builder(Engine& engine, const plan::Graph& graph)
    : engine_(engine), graph_(graph), stages_(graph.stages.size()) {}

BuiltStage Builder::build(size_t target, const SnapshotListener& on_snapshot) {
  // All futures must exist before the first thread starts, since threads wait for each other's futures.
  std::map<size_t, std::promise<StageState>> promises;
  for (const size_t index : plan::stages_for_target(graph_, target)) {
    if (!stages_[index].valid()) stages_[index] = promises[index].get_future().share();
  }

  const std::vector<size_t> in_image = from_chain(graph_, target);
  std::vector<std::jthread> threads;
  for (auto& entry : promises) {
    SnapshotListener listener;
    if (std::ranges::binary_search(in_image, entry.first)) listener = on_snapshot;
    threads.emplace_back([this, &entry, listener] { run_stage_thread(entry.first, entry.second, listener); });
  }
  for (std::jthread& thread : threads) thread.join();

  // Cache mounts can be large, so --fail-fast does not wait for their upload.
  if (!stop_source_.stop_requested()) engine_.cache_mount_export.publish();
  throw_if_interrupted();
  if (first_failure_) std::rethrow_exception(first_failure_);
  return describe(target);
}

void Builder::run_stage_thread(size_t index, std::promise<StageState>& promise,
                               const SnapshotListener& on_snapshot) {
  const StopScope stop_scope(&stop_source_);
  try {
    promise.set_value(run_stage(index, on_snapshot));
  } catch (...) {
    // The failure is recorded before the waiting stages learn of it, so the first failure is the true cause.
    record_failure();
    promise.set_exception(std::current_exception());
  }
}

void Builder::record_failure() {
  if (has_failed_.exchange(true)) return;
  first_failure_ = std::current_exception();
  // After damage to the store, the caller repairs the store and builds again.
  // The other stages then keep running, since the next build can reuse their results.
  const bool will_be_retried = engine_.store.contents().found_damage();
  if (engine_.options.fail_fast && !will_be_retried) stop_source_.request_stop();
}

StageState Builder::run_stage(size_t index, const SnapshotListener& on_snapshot) {
  const plan::Stage& stage = graph_.stages[index];
  StageState state;
  if (stage.base.kind == Kind::Stage) {
    state = wait_for(stage.base.stage);
  } else {
    state = initial_state(engine_, stage.base);
  }
  state.no_cache |= stage.no_cache;

  for (size_t number = 0; number < stage.steps.size(); ++number) {
    throw_if_interrupted();
    // Outside the try block, so that another stage's failure is not reported as this step's failure.
    for (const plan::Source& source : plan::sources_of(stage.steps[number])) {
      if (source.kind == Kind::Stage) wait_for(source.stage);
    }
    try {
      state = build_step(stage, number, state);
    } catch (const std::exception& exception) {
      Error error = to_error(exception);
      error.locate(stage.steps[number].place);
      if (has_failed_ && error.fault() != Fault::Interrupted) {
        engine_.tasks.warn(
            {std::string("this step failed too: ") + error.what(), error.place(), error.remedy()});
      }
      throw std::move(error);
    }
    if (on_snapshot) on_snapshot(state.snapshot);
  }
  return state;
}

StageState Builder::build_step(const plan::Stage& stage, size_t number, const StageState& state) {
  const plan::Step& step = stage.steps[number];
  std::vector<StageState> inputs{state};
  for (const plan::Source& source : plan::sources_of(step)) {
    if (source.kind == Kind::Stage) inputs.push_back(wait_for(source.stage));
  }
  const auto snapshot_of = [this](size_t other) { return wait_for(other).snapshot; };
  const StepContext context{.engine = engine_,
                            .graph = graph_,
                            .state = state,
                            .stage = stage,
                            .step_number = number,
                            .snapshot_of_stage = snapshot_of};

  // A step that a cluster job ran has been shown already, so its cached result is taken without
  // a second task.
  if (engine_.shown_steps.contains({stage.name, number})) {
    const Digest key = prepare(context, step).key;
    if (const auto result = find_cached(engine_, state, key)) return advance(state, key, *result);
  }

  events::Tasks::Running task = engine_.tasks.start(task_of(graph_, stage, number));
  const PreparedStep prepared = prepare(context, step);
  const LastKey last_key(engine_.store, engine_.options.project, stage.name, number);
  std::optional<store::StepResult> result = find_cached(engine_, state, prepared.key);

  // Only the first step that misses the cache needs a reason: the later steps run because that step ran.
  const bool needs_reason = !result && !state.previous_step_ran && !state.no_cache && last_key.exists();
  task.change([&](events::Task& changed) {
    changed.key = prepared.key.hex();
    if (needs_reason) changed.reasons = last_key.reasons_to_run(prepared.key, prepared.key_inputs);
  });

  events::Outcome outcome = events::Outcome::Cached;
  if (!result) {
    // Two stages may begin with the same steps. Only one stage runs each of those steps.
    result = executed_[prepared.key].get([&] {
      outcome = events::Outcome::Done;
      return execute(prepared, task, inputs);
    });
  }
  last_key.remember(prepared.key);
  task.succeed(outcome);

  StageState next = advance(state, prepared.key, *result);
  next.previous_step_ran = outcome == events::Outcome::Done;
  return next;
}

// `inputs` starts with the state that the step runs on. The stages that the step reads follow.
store::StepResult Builder::execute(const PreparedStep& step, const events::Tasks::Running& task,
                                   const std::vector<StageState>& inputs) {
  store::Store& store = engine_.store;
  const int64_t start = now();
  const StepOutput output = step.run(task, step.key);

  store::StepResult result{
      .diff = store.diffs().save(output.diff), .created = now(), .resumed = output.resumed};
  result.seconds = static_cast<double>(result.created - start) / kNanosecondsPerSecond;
  for (const StageState& input : inputs) {
    result.resumed |= input.snapshot->resumed();
    if (input.previous_step_key) result.needs.push_back(*input.previous_step_key);
  }

  step.key_inputs.save(store, step.key);
  const Digest stored_key = result.resumed ? resumed_key(step.key) : step.key;
  store.index().put(store::RecordKind::Step, stored_key.bytes(), result.encode());
  if (result.seconds >= kFlushAfterSeconds) engine_.background.submit([&store] { store.index().sync(); });
  if (output.clean_up) output.clean_up();

  using Age = cache::SharedCache::Age;
  const Age acceptable_age = inputs.front().no_cache ? Age::ThisRun : Age::Any;
  return engine_.shared_cache.publish_or_adopt(step.key, result, acceptable_age);
}

StageState Builder::wait_for(size_t stage) const {
  // A shared_future is thread-safe only if each thread uses a copy of its own.
  const std::shared_future<StageState> own_copy = stages_[stage];
  return own_copy.get();
}

BuiltStage Builder::describe(size_t target) const {
  BuiltStage built{wait_for(target).snapshot, graph_.stages[target].config, {}};
  const std::vector<size_t> chain = from_chain(graph_, target);

  // A stage that starts from a build context has one layer that no instruction accounts for.
  size_t history_offset = 0;
  if (graph_.stages[chain.front()].base.kind == Kind::Context) {
    built.config.history.insert(built.config.history.begin(), {.created_by = "FROM a build context"});
    built.history_of_step.push_back(0);
    history_offset = 1;
  }
  for (const size_t stage : chain) {
    for (const plan::Step& step : graph_.stages[stage].steps) {
      built.history_of_step.push_back(step.history + history_offset);
    }
  }
  if (built.snapshot->resumed()) mark_resumed(built);
  return built;
}

events::Task task_of(const plan::Graph& graph, const plan::Stage& stage, size_t number) {
  const plan::Step& step = stage.steps[number];
  events::Task task{.kind = events::TaskKind::Step,
                    .stage = stage.name,
                    .step = static_cast<int>(number + 1),
                    .steps = static_cast<int>(stage.steps.size()),
                    .title = step.title,
                    .file = step.place.file,
                    .line = step.place.line};
  if (number == 0 && stage.base.kind == Kind::Stage) {
    task.after.push_back(graph.stages[stage.base.stage].name);
  }
  for (const plan::Source& source : plan::sources_of(step)) {
    if (source.kind == Kind::Stage) task.after.push_back(graph.stages[source.stage].name);
  }
  return task;
}

}  // namespace slipway::engine
