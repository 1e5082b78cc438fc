#include "build/builder.hpp"

#include <algorithm>
#include <future>

#include "base/interrupt.hpp"
#include "base/text.hpp"

namespace slipway::build {
namespace {

using Kind = plan::Source::Kind;

// After a step this long, the store is flushed at once rather than at the end of the build.
constexpr double kPreciousSeconds = 30;

// The target and the stages that it is built on, the bottom one first.
std::vector<size_t> target_chain(const plan::Graph& graph) {
  std::vector<size_t> chain{graph.stages.size() - 1};
  while (graph.stages[chain.back()].base.kind == Kind::Stage)
    chain.push_back(graph.stages[chain.back()].base.stage);
  std::ranges::reverse(chain);
  return chain;
}

void warn_of_unknown_filters(Engine& engine, const plan::Graph& graph) {
  std::vector<std::string> names;
  names.reserve(graph.stages.size());
  for (const plan::Stage& stage : graph.stages) names.push_back(stage.name);
  for (const auto& name : engine.options.no_cache_stages) {
    if (std::ranges::find(names, name) != names.end()) continue;
    engine.tasks.warn({"--no-cache-filter names " + quote(name) + ", which is no stage of this build",
                       std::nullopt, suggest(name, names, "its stages are " + join(names, ", "))});
  }
}

class Builder {
 public:
  Builder(Engine& engine, const plan::Graph& graph,
          const std::function<void(const store::SnapshotPtr&)>& on_snapshot,
          const std::map<std::string, State>& finished)
      : engine_(engine),
        graph_(graph),
        on_snapshot_(on_snapshot),
        finished_(finished),
        shipped_(target_chain(graph)),
        promises_(graph.stages.size()) {
    for (auto& promise : promises_) stages_.push_back(promise.get_future().share());
  }

  void run_up_to(size_t goal) {
    std::set<size_t> wanted{goal};
    for (size_t i = goal + 1; i-- > 0;) {
      if (wanted.contains(i)) wanted.merge(plan::stages_needed(graph_.stages[i]));
    }
    settle_all(wanted);
  }

  Result run() {
    if (finished_.empty()) warn_of_unknown_filters(engine_, graph_);
    std::set<size_t> all;
    for (size_t i = 0; i < graph_.stages.size(); ++i) all.insert(i);
    settle_all(all);
    Result result{stages_.back().get().snapshot, graph_.stages.back().config, {}};
    for (size_t i = 0; i < stages_.size(); ++i) result.stages[graph_.stages[i].name] = stages_[i].get();
    for (const size_t stage : shipped_) {
      if (graph_.stages[stage].base.kind == Kind::Context)
        result.history_of_step.push_back(add_history(result.config));
      for (const plan::Step& step : graph_.stages[stage].steps)
        result.history_of_step.push_back(step.history + added_);
    }
    if (result.snapshot->resumed()) mark_resumed(result);
    return result;
  }

 private:
  void settle_all(const std::set<size_t>& stages) {
    {
      std::vector<std::jthread> threads;
      for (const size_t i : stages) threads.emplace_back([this, i] { settle(i); });
    }
    engine_.mounts.publish();
    if (!stopped_the_rest_) throw_if_interrupted();
    if (first_failure_) std::rethrow_exception(first_failure_);
  }

  static void mark_resumed(Result& result) {
    result.config.labels[store::kResumedLabel] = "true";
    const std::vector<store::SnapshotPtr> chain = store::chain_of(result.snapshot);
    for (size_t i = 1; i < chain.size(); ++i) {
      if (chain[i]->step().resumed)
        result.config.history.at(result.history_of_step[i - 1]).comment = "resumed";
    }
  }

  // A stage that starts from a folder has a layer that no instruction accounts for.
  size_t add_history(image::Config& config) {
    config.history.insert(config.history.begin(), {.created_by = "FROM a build context"});
    return added_++;
  }

  void settle(size_t index) {
    try {
      promises_[index].set_value(run_stage(index));
    } catch (...) {
      // Noted before those that wait learn of it, so the first failure is never an echo.
      if (!failed_.exchange(true)) {
        first_failure_ = std::current_exception();
        stopped_the_rest_ =
            engine_.options.fail_fast && !interrupted() && !engine_.store.contents().found_damage();
        if (stopped_the_rest_) interrupt();
      }
      promises_[index].set_exception(std::current_exception());
    }
  }

  // A copy, since each thread needs a shared_future of its own.
  State wait_for(size_t stage) const { return std::shared_future<State>(stages_[stage]).get(); }

  State run_stage(size_t index) {
    const plan::Stage& stage = graph_.stages[index];
    if (finished_.contains(stage.name)) return finished_.at(stage.name);
    State state =
        stage.base.kind == Kind::Stage ? wait_for(stage.base.stage) : initial_state(engine_, stage.base);
    state.uncached |= forbids_cache(engine_.options, stage);
    for (size_t i = 0; i < stage.steps.size(); ++i) {
      throw_if_interrupted();
      for (const plan::Source& source : plan::sources_of(stage.steps[i])) {
        if (source.kind == Kind::Stage) wait_for(source.stage);
      }
      try {
        state = build_step(stage, i, state);
      } catch (const std::exception& exception) {
        Error error = to_error(exception);
        error.locate(stage.steps[i].place);
        if (failed_ && error.fault() != Fault::Interrupted) {
          engine_.tasks.warn(
              {std::string("this step failed too: ") + error.what(), error.place(), error.remedy()});
        }
        throw std::move(error);
      }
      if (std::ranges::binary_search(shipped_, index)) on_snapshot_(state.snapshot);
    }
    return state;
  }

  State build_step(const plan::Stage& stage, size_t number, const State& state) {
    const plan::Step& step = stage.steps[number];
    std::vector<State> inputs{state};
    for (const plan::Source& source : plan::sources_of(step)) {
      if (source.kind == Kind::Stage) inputs.push_back(wait_for(source.stage));
    }
    const StepContext context{engine_, graph_, state,
                              stage,   number, [this](size_t other) { return wait_for(other).snapshot; }};
    if (engine_.shown_steps.contains({stage.name, number})) {
      const Digest key = prepare(context, step).key;
      if (const auto result = find_cached(engine_, state, key)) return advance(state, key, *result);
    }
    Tasks::Running task = engine_.tasks.start(task_of(graph_, stage, number));
    const PreparedStep prepared = prepare(context, step);
    const Slot slot(engine_.store, engine_.options.project, stage.name, number);
    Outcome outcome = Outcome::Cached;
    std::optional<store::StepResult> result = find_cached(engine_, state, prepared.key);
    task.change([&](Task& changed) {
      changed.key = prepared.key.hex();
      if (!result && !state.ran && !state.uncached && !slot.is_new())
        changed.reasons = slot.why_it_runs(prepared.key, prepared.facts);
    });
    if (!result) {
      // Stages that begin alike run their common steps once.
      result = ran_[prepared.key].get([&] {
        outcome = Outcome::Done;
        return execute(prepared, task, inputs);
      });
    }
    slot.remember(prepared.key);
    task.succeed(outcome);
    State next = advance(state, prepared.key, *result);
    next.ran = outcome == Outcome::Done;
    return next;
  }

  store::StepResult execute(const PreparedStep& step, const Tasks::Running& task,
                            const std::vector<State>& inputs) {
    store::Store& store = engine_.store;
    const int64_t start = now();
    const Made made = step.run(task, step.key);
    store::StepResult result{
        .diff = store.diffs().save(made.diff), .created = now(), .resumed = made.resumed};
    result.seconds = static_cast<double>(result.created - start) / kNanosecondsPerSecond;
    for (const State& input : inputs) {
      result.resumed |= input.snapshot->resumed();
      if (input.last_step) result.needs.push_back(*input.last_step);
    }
    step.facts.save(store, step.key);
    store.index().put(store::Kind::Step, (result.resumed ? resumed_key(step.key) : step.key).bytes(),
                      result.encode());
    if (result.seconds >= kPreciousSeconds) engine_.chores.submit([&store] { store.index().sync(); });
    if (made.clean_up) made.clean_up();
    using Age = cache::SharedCache::Age;
    return engine_.shared.agree_on(step.key, result, inputs[0].uncached ? Age::ThisRun : Age::Any);
  }

  Engine& engine_;
  const plan::Graph& graph_;
  const std::function<void(const store::SnapshotPtr&)>& on_snapshot_;
  const std::map<std::string, State>& finished_;
  std::vector<size_t> shipped_;
  std::vector<std::promise<State>> promises_;
  std::vector<std::shared_future<State>> stages_;
  PerKey<Digest, Once<store::StepResult>> ran_;
  std::atomic<bool> failed_{false};
  std::exception_ptr first_failure_;
  bool stopped_the_rest_ = false;
  size_t added_ = 0;
};

}  // namespace

Task task_of(const plan::Graph& graph, const plan::Stage& stage, size_t number) {
  const plan::Step& step = stage.steps[number];
  Task task{.stage = stage.name,
            .step = static_cast<int>(number + 1),
            .steps = static_cast<int>(stage.steps.size()),
            .title = step.title,
            .file = step.place.file,
            .line = step.place.line};
  if (number == 0 && stage.base.kind == Kind::Stage)
    task.after.push_back(graph.stages[stage.base.stage].name);
  for (const plan::Source& source : plan::sources_of(step)) {
    if (source.kind == Kind::Stage) task.after.push_back(graph.stages[source.stage].name);
  }
  return task;
}

bool forbids_cache(const Options& options, const plan::Stage& stage) {
  return options.no_cache || options.no_cache_stages.contains(stage.name);
}

State initial_state(Engine& engine, const plan::Source& base) {
  store::SnapshotPtr snapshot = engine.origins.snapshot(base);
  if (base.kind == Kind::Context) {
    image::TreeEditor files(engine.origins.select(base, request_of(RootPath())).at(0).node);
    files.set_folder_info(RootPath(), {});
    const image::NodePtr tree = files.finish();
    // A tree whose content is not in the store must not be saved.
    const store::DiffRef diff = engine.origins.reading() == Reading::Keep ? engine.store.diffs().save(tree)
                                                                          : engine.store.diffs().hold(tree);
    snapshot = store::Snapshot::on_top(store::Snapshot::scratch(), {.diff = diff});
  }
  return {snapshot, snapshot->files()};
}

State advance(const State& state, const Digest& key, const store::StepResult& result) {
  return {store::Snapshot::on_top(state.snapshot, result),
          KeyHasher("lineage").add("before", state.lineage).add("step", key).finish(), state.uncached,
          result.resumed ? resumed_key(key) : key};
}

std::optional<store::StepResult> find_cached(Engine& engine, const State& state, const Digest& key) {
  using Age = cache::SharedCache::Age;
  const auto in_store = [&](const Digest& name) {
    const auto record = engine.store.index().get(store::Kind::Step, name.bytes());
    return record ? std::optional(store::StepResult::decode(*record)) : std::nullopt;
  };
  const auto find = [&] {
    if (state.uncached) return engine.shared.find_step(key, Age::ThisRun);
    std::optional<store::StepResult> found;
    if (engine.shared.leads()) found = engine.shared.find_step(key, Age::Any);
    if (!found) found = in_store(key);
    if (!found && !engine.shared.leads()) found = engine.shared.find_step(key, Age::Any);
    if (!found && (engine.options.resume || state.snapshot->resumed())) found = in_store(resumed_key(key));
    return found;
  };
  std::optional<store::StepResult> result = find();
  if (result && !state.snapshot->resumed()) engine.shared.publish_step(key, *result);
  return result;
}

void build_stage(Engine& engine, const plan::Graph& graph, size_t stage) {
  Builder(engine, graph, [](const store::SnapshotPtr& /*snapshot*/) {}, {}).run_up_to(stage);
}

Result build(Engine& engine, const plan::Graph& graph,
             const std::function<void(const store::SnapshotPtr&)>& on_snapshot,
             const std::map<std::string, State>& finished) {
  return Builder(engine, graph, on_snapshot, finished).run();
}

}  // namespace slipway::build
