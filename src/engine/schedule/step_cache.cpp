// Looks up the cached result of each step of a stage, in the store (the local cache) and in the shared cache
// (a cache that several machines use).
//
// A "resumed" result comes from a step that continued from the files of a failed run (--resume).
// Any other result is "clean".

#include "engine/schedule/step_cache.hpp"

namespace slipway::engine {
namespace {

using CacheAge = cache::SharedCache::Age;

// A snapshot (a stage's file system) with a single layer, which holds all files of a build context.
store::SnapshotPtr snapshot_of_context(Engine& engine, const plan::Source& context) {
  const std::vector<SelectedFile> selection = engine.sources.select(context, request_of(RootPath()));
  image::TreeEditor editor(selection.at(0).node);
  // The mode and time of the context's directory on the host must not reach the image.
  editor.set_directory_info(RootPath(), {});
  const image::NodePtr tree = editor.finish();

  // A dry run has not added the files' content to the store, so the tree must stay in memory.
  store::DiffStore& diffs = engine.store.diffs();
  const store::DiffRef diff = engine.sources.dry_run() == DryRun::Yes ? diffs.hold(tree) : diffs.save(tree);
  return store::Snapshot::on_top(store::Snapshot::scratch(), {.diff = diff});
}

std::optional<store::StepResult> find_in_store(store::Store& store, const Digest& key) {
  const std::optional<std::string> record = store.index().get(store::RecordKind::Step, key.bytes());
  if (!record) return std::nullopt;
  return store::StepResult::decode(*record);
}

// The store normally goes first. When several hosts work on one build, the shared cache goes first, so that
// all hosts continue from the same result.
std::optional<store::StepResult> find_by_key(Engine& engine, const StageState& state, const Digest& key) {
  // Under --no-cache, only a result that a cluster job has produced for this very build counts.
  if (state.no_cache) return engine.shared_cache.find_step(key, CacheAge::ThisRun);

  if (engine.shared_cache.is_preferred()) {
    if (auto result = engine.shared_cache.find_step(key, CacheAge::Any)) return result;
    return find_in_store(engine.store, key);
  }
  if (auto result = find_in_store(engine.store, key)) return result;
  return engine.shared_cache.find_step(key, CacheAge::Any);
}

std::optional<store::StepResult> find_usable_result(Engine& engine, const StageState& state,
                                                    const Digest& key) {
  if (auto result = find_by_key(engine, state, key)) return result;

  const bool accepts_resumed = engine.options.resume || state.snapshot->resumed();
  if (!accepts_resumed) return std::nullopt;
  return find_by_key(engine, state, resumed_key(key));
}

}  // namespace

StageState initial_state(Engine& engine, const plan::Source& base) {
  const bool is_context = base.kind == plan::Source::Kind::Context;
  const store::SnapshotPtr snapshot =
      is_context ? snapshot_of_context(engine, base) : engine.sources.snapshot(base);
  return {.snapshot = snapshot, .lineage = snapshot->files()};
}

StageState advance(const StageState& state, const Digest& key, const store::StepResult& result) {
  return {.snapshot = store::Snapshot::on_top(state.snapshot, result),
          .lineage = KeyHasher("lineage").add("before", state.lineage).add("step", key).finish(),
          .no_cache = state.no_cache,
          .previous_step_key = result.resumed ? resumed_key(key) : key};
}

std::optional<store::StepResult> find_cached(Engine& engine, const StageState& state, const Digest& key) {
  std::optional<store::StepResult> result = find_usable_result(engine, state, key);
  if (result && !state.snapshot->resumed())
    engine.shared_cache.publish_step(key, *result, engine.options.cache_destinations);
  return result;
}

std::optional<store::StepResult> find_cached_again(Engine& engine, const StageState& state,
                                                   const Digest& key) {
  const bool is_in_store = find_in_store(engine.store, key) || find_in_store(engine.store, resumed_key(key));
  if (!is_in_store) return std::nullopt;
  return find_cached(engine, state, key);
}

Digest resumed_key(const Digest& key) { return KeyHasher("resumed").add("step", key).finish(); }

}  // namespace slipway::engine
