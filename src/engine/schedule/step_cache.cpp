#include "engine/schedule/step_cache.hpp"

namespace slipway::engine {

StageState initial_state(Engine& engine, const plan::Source& base) {
  store::SnapshotPtr snapshot = engine.sources.snapshot(base);
  if (base.kind == plan::Source::Kind::Context) {
    image::TreeEditor files(engine.sources.select(base, request_of(RootPath())).at(0).node);
    files.set_directory_info(RootPath(), {});
    const image::NodePtr tree = files.finish();
    // A tree whose content is not in the store must not be saved.
    const store::DiffRef diff = engine.sources.dry_run() == DryRun::No ? engine.store.diffs().save(tree)
                                                                       : engine.store.diffs().hold(tree);
    snapshot = store::Snapshot::on_top(store::Snapshot::scratch(), {.diff = diff});
  }
  return {snapshot, snapshot->files()};
}

StageState advance(const StageState& state, const Digest& key, const store::StepResult& result) {
  return {store::Snapshot::on_top(state.snapshot, result),
          KeyHasher("lineage").add("before", state.lineage).add("step", key).finish(), state.uncached,
          result.resumed ? resumed_key(key) : key};
}

std::optional<store::StepResult> find_cached(Engine& engine, const StageState& state, const Digest& key) {
  using Age = cache::SharedCache::Age;
  const auto in_store = [&](const Digest& name) {
    const auto record = engine.store.index().get(store::RecordKind::Step, name.bytes());
    return record ? std::optional(store::StepResult::decode(*record)) : std::nullopt;
  };
  const auto find = [&] {
    if (state.uncached) return engine.shared.find_step(key, Age::ThisRun);
    std::optional<store::StepResult> found;
    if (engine.shared.is_preferred()) found = engine.shared.find_step(key, Age::Any);
    if (!found) found = in_store(key);
    if (!found && !engine.shared.is_preferred()) found = engine.shared.find_step(key, Age::Any);
    if (!found && (engine.options.resume || state.snapshot->resumed())) found = in_store(resumed_key(key));
    return found;
  };
  std::optional<store::StepResult> result = find();
  if (result && !state.snapshot->resumed()) engine.shared.publish_step(key, *result);
  return result;
}

}  // namespace slipway::engine
