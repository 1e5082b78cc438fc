// Builds the steps of each stage. A step's result comes from a cache, or else the step runs and its result is
// saved in the store (Slipway's local cache directory). Each result extends the stage's "snapshot": the state
// of its file system.

#include "engine/schedule/builder.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/descriptor_limit.hpp"
#include "base/units.hpp"
#include "engine/schedule/last_key.hpp"
#include "engine/schedule/stage_limit.hpp"
#include "engine/schedule/step_cache.hpp"
#include "engine/schedule/step_lock.hpp"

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

// Stages that share a step share its failure.
bool has_error(const std::vector<Error>& errors, const Error& error) {
  return std::ranges::any_of(errors, [&](const Error& other) {
    return other.place() == error.place() && std::string_view(other.what()) == error.what();
  });
}

}  // namespace

Builder::Builder(Engine& engine, const plan::Graph& graph)
    : engine_(engine), graph_(graph), scheduler_(graph), states_(graph.stages.size()) {}

void Builder::build_all(const std::vector<Goal>& goals) {
  std::vector<size_t> targets;
  std::map<size_t, SnapshotListener> listener_of_stage;
  for (const Goal& goal : goals) {
    targets.push_back(goal.target);
    if (!goal.on_snapshot) continue;
    for (const size_t stage : from_chain(graph_, goal.target))
      listener_of_stage.emplace(stage, goal.on_snapshot);
  }

  const auto worker = [&](const StageScheduler::Work& work) {
    const StopScope stop_scope(&engine_.host.stop_source);
    try {
      do_work(work);
      const auto listener = listener_of_stage.find(work.stage);
      if (work.step && listener != listener_of_stage.end()) listener->second(states_[work.stage].snapshot);
      return true;
    } catch (const std::exception& exception) {
      record_failure(work.stage, to_error(exception));
      return false;
    }
  };

  const RaisedDescriptorLimit raised_limit;
  economise_address_space();
  scheduler_.run(plan::stages_for_targets(graph_, targets), most_stages_at_once(graph_), worker);

  // Cache mounts can be large, so --fail-fast does not wait for their upload.
  if (!engine_.host.stop_source.stop_requested()) engine_.host.cache_mount_export.publish();
  throw_if_interrupted();
}

BuiltStage Builder::result_of(size_t target) const {
  const std::set<size_t> stages = plan::stages_for_target(graph_, target);
  for (const Failure& failure : failures_) {
    if (stages.contains(failure.stage)) throw Error(failure.error);
  }
  return describe(target);
}

std::vector<Error> Builder::failures_of(size_t target) const {
  const std::set<size_t> stages = plan::stages_for_target(graph_, target);
  std::vector<Error> errors;
  for (const auto& [stage, error] : failures_) {
    if (!stages.contains(stage) || error.fault() == Fault::Interrupted) continue;
    if (!has_error(errors, error)) errors.push_back(error);
  }
  return errors;
}

BuiltStage Builder::build(size_t target) {
  build_all({{.target = target}});
  return result_of(target);
}

void Builder::do_work(const StageScheduler::Work& work) {
  throw_if_interrupted();
  const plan::Stage& stage = graph_.stages[work.stage];
  StageState& state = states_[work.stage];
  if (!work.step) {
    state = starting_state(stage);
    return;
  }

  ++running_steps_;
  try {
    state = build_step(stage, *work.step, state);
    --running_steps_;
  } catch (const std::exception& exception) {
    --running_steps_;
    Error error = to_error(exception);
    error.locate(stage.steps[*work.step].place);
    if (error.fault() != Fault::Interrupted) report_failed_step(error);
    throw std::move(error);
  }
}

// The build's own error comes only when the other stages have ended, which may take hours.
void Builder::report_failed_step(const Error& error) {
  const std::lock_guard lock(failures_mutex_);
  if (has_error(reported_errors_, error)) return;
  reported_errors_.push_back(error);

  if (reported_errors_.size() > 1) {
    engine_.tasks.warn({std::string("this step failed too: ") + error.what(), error.place(), error.remedy()});
  } else if (running_steps_ > 0 && !engine_.options.fail_fast && error.fault() == Fault::Step) {
    engine_.tasks.warn(
        {std::string("this step has failed: ") + error.what(), error.place(),
         "the build will fail, but other stages go on and are cached; --fail-fast or Ctrl-C stops them"});
  }
}

void Builder::record_failure(size_t stage, const Error& error) {
  const std::lock_guard lock(failures_mutex_);
  failures_.push_back({.stage = stage, .error = error});
  // After damage to the store, the caller repairs the store and builds again.
  // The other stages then keep running, since the next build can reuse their results.
  const bool will_be_retried = engine_.store.contents().found_damage();
  if (engine_.options.fail_fast && !will_be_retried) engine_.host.stop_source.request_stop();
}

StageState Builder::starting_state(const plan::Stage& stage) const {
  StageState state;
  if (stage.base.kind == Kind::Stage) {
    state = states_[stage.base.stage];
  } else {
    state = initial_state(engine_, stage.base);
  }
  state.no_cache |= stage.no_cache;
  return state;
}

StageState Builder::build_step(const plan::Stage& stage, size_t number, const StageState& state) {
  const plan::Step& step = stage.steps[number];
  std::vector<StageState> inputs{state};
  for (const plan::Source& source : plan::sources_of(step)) {
    if (source.kind == Kind::Stage) inputs.push_back(states_[source.stage]);
  }
  const auto snapshot_of = [this](size_t other) { return states_[other].snapshot; };
  const auto finder = [this]() -> const StepFinder& { return step_finder(); };
  const StepContext context{.engine = engine_,
                            .graph = graph_,
                            .state = state,
                            .stage = stage,
                            .step_number = number,
                            .snapshot_of_stage = snapshot_of,
                            .step_finder = finder};

  // A step that a cluster job ran has been shown already, so its cached result is taken without
  // a second task.
  if (engine_.shown_steps.contains({stage.name, number})) {
    const Digest key = prepare(context, step).key;
    if (const auto result = find_cached(engine_, state, key)) return advance(state, key, *result);
  }

  events::Tasks::Running task = engine_.tasks.start(shown_task(stage, number));
  const PreparedStep prepared = prepare(context, step);
  const LastKey last_key(engine_.store, engine_.options.project, stage.name, number);
  const std::optional<store::StepResult> cached = find_cached(engine_, state, prepared.key);

  // Only the first step that misses the cache needs a reason: the later steps run because that step ran.
  const bool needs_reason = !cached && !state.previous_step_ran && !state.no_cache && last_key.exists();
  task.change([&](events::Task& changed) {
    changed.key = prepared.key.hex();
    if (needs_reason) changed.reasons = last_key.reasons_to_run(prepared.key, prepared.key_inputs);
  });

  Obtained obtained;
  if (cached) {
    obtained.result = *cached;
  } else {
    obtained = execute_once({.context = context, .step = prepared, .task = task, .inputs = inputs});
  }
  last_key.remember(prepared.key);
  task.succeed(obtained.outcome);

  StageState next = advance(state, prepared.key, obtained.result);
  next.previous_step_ran = obtained.outcome == events::Outcome::Done;
  return next;
}

// Two stages may begin with the same steps, and so may two builds that share the store.
// Only one of them runs each such step.
Builder::Obtained Builder::execute_once(const Execution& execution) {
  const PreparedStep& step = execution.step;
  const StageState& state = execution.context.state;
  Obtained obtained;
  obtained.result = engine_.host.executed_steps[step.key].get([&] {
    const Fd& lock_file =
        engine_.host.step_lock_file.get([this] { return open_step_lock_file(engine_.store); });
    StepLock lock(lock_file, step.key);
    if (state.no_cache || engine_.team != nullptr) {
      // Under --no-cache, another build's result would not be accepted. And the other build may be a job of
      // the same team on the same node, which this job is meant to help.
      lock.try_acquire();
    } else {
      lock.acquire([&](std::string_view text) { execution.task.print(text); });
      if (const auto result = find_cached_again(engine_, state, step.key)) return *result;
    }
    obtained = engine_.team != nullptr ? execute_in_team(execution) : execute(execution, nullptr);
    return obtained.result;
  });

  // The stage that ran the step may belong to a target with other shared caches.
  const bool ran_elsewhere = obtained.outcome != events::Outcome::Done;
  if (ran_elsewhere && engine_.team == nullptr && !state.snapshot->resumed()) {
    engine_.shared_cache.publish_step(step.key, obtained.result, engine_.options.cache_destinations);
  }
  return obtained;
}

Builder::Obtained Builder::execute_in_team(const Execution& execution) {
  TeamStep team_step(execution.context, execution.step.key);
  if (const auto result = team_step.await_result_or_turn_to_run()) return {.result = *result};
  try {
    return execute(execution, &team_step);
  } catch (const Error& error) {
    team_step.note_failure(error);
    throw;
  }
}

// `team_step` is null unless other jobs build the same stage.
Builder::Obtained Builder::execute(const Execution& execution, TeamStep* team_step) {
  const auto& [context, step, task, inputs] = execution;
  store::Store& store = engine_.store;
  const int64_t start = now();
  StepOutput output = step.run(task, step.key);

  if (team_step != nullptr && !output.result_of_other_job)
    output.result_of_other_job = team_step->await_result_or_turn_to_publish();
  if (output.result_of_other_job) {
    if (output.clean_up) output.clean_up();
    return {.result = *output.result_of_other_job};
  }

  // The step has finished, so --fail-fast must not keep its result from being saved and published.
  const StopScope only_signals_interrupt(nullptr);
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
  if (result.seconds >= kFlushAfterSeconds)
    engine_.host.background.submit([&store] { store.index().sync(); });
  if (output.clean_up) output.clean_up();

  using Age = cache::SharedCache::Age;
  const Age acceptable_age = context.state.no_cache ? Age::ThisRun : Age::Any;
  result = engine_.shared_cache.publish_or_adopt(stored_key, result, acceptable_age,
                                                 engine_.options.cache_destinations);
  if (team_step != nullptr) team_step->note_published();
  return {.result = result, .outcome = output.is_reused ? events::Outcome::Cached : events::Outcome::Done};
}

events::Task Builder::shown_task(const plan::Stage& stage, size_t number) const {
  events::Task task = task_of(graph_, stage, number);
  task.stage.insert(0, engine_.options.stage_prefix);
  for (std::string& earlier_stage : task.after) earlier_stage.insert(0, engine_.options.stage_prefix);
  return task;
}

const StepFinder& Builder::step_finder() {
  return step_finder_.get([this] { return StepFinder(graph_, engine_.options); });
}

BuiltStage Builder::describe(size_t target) const {
  BuiltStage built{states_[target].snapshot, graph_.stages[target].config, {}};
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
  task.is_internal = stage.is_internal;
  if (number == 0 && stage.base.kind == Kind::Stage) {
    task.after.push_back(graph.stages[stage.base.stage].name);
  }
  for (const plan::Source& source : plan::sources_of(step)) {
    if (source.kind == Kind::Stage) task.after.push_back(graph.stages[source.stage].name);
  }
  return task;
}

}  // namespace slipway::engine
