#include "engine/step.hpp"

#include "base/text.hpp"

namespace slipway::engine {

KeyHasher StepContext::key(std::string_view kind) const {
  KeyHasher hash(kind);
  hash.add("lineage", state.lineage).add("files", state.snapshot->files());
  return hash;
}

std::string StepContext::name_of(const plan::Source& source) const {
  const bool is_stage = source.kind == plan::Source::Kind::Stage;
  return is_stage ? "the stage " + graph.stages[source.stage].name : engine.sources.name_of(source);
}

StepInput take(const StepContext& context, const plan::Source& source, const FileRequest& request) {
  BuildSources& sources = context.engine.sources;
  const std::string subject = quote(request.pattern) + " of " + context.name_of(source);
  const auto loaded = [&](const std::vector<SelectedFile>& selection) {
    return StepInput{digest_of(selection), [selection] { return selection; }, subject,
                     source.kind == plan::Source::Kind::Context};
  };
  if (source.kind == plan::Source::Kind::Context) return loaded(sources.select(source, request));

  const store::SnapshotPtr snapshot =
      source.kind == plan::Source::Kind::Stage ? context.stage(source.stage) : sources.snapshot(source);
  const auto load = [&sources, snapshot, request] {
    TreeSource tree(sources.tree(snapshot));
    return select(tree, request);
  };
  const Digest shortcut = digest_of(snapshot->files().bytes(), request);
  store::Index& index = context.engine.store.index();
  cache::SharedCache& shared = context.engine.shared;
  std::optional<std::string> known = index.get(store::RecordKind::Shortcut, shortcut.bytes());
  // With it, a hit needs no layer of the source's base.
  const bool is_worth_sharing = snapshot->image() != nullptr;
  if (const auto entry = known || !is_worth_sharing ? std::nullopt : shared.find(shortcut);
      entry && entry->head.size() == Digest::kSize)
    index.put(store::RecordKind::Shortcut, shortcut.bytes(), *(known = entry->head));
  StepInput taken = known ? StepInput{Digest::from_bytes(*known), load, subject} : loaded(load());
  if (!known) index.put(store::RecordKind::Shortcut, shortcut.bytes(), taken.digest.bytes());
  if (is_worth_sharing && !snapshot->resumed()) shared.publish(shortcut, {std::string(taken.digest.bytes())});
  return taken;
}

PreparedStep prepare(const StepContext& context, const plan::Step& step) {
  PreparedStep prepared =
      std::visit([&](const auto& action) { return prepare(context, action); }, step.action);
  prepared.key_inputs.add(kInstructionFact, step.title);
  const auto* copy = std::get_if<plan::Copy>(&step.action);
  if (copy != nullptr && copy->link) return prepared;
  prepared.key_inputs.add(kStartFact, context.key("start").finish().bytes());
  if (const auto& image = context.state.snapshot->image())
    prepared.key_inputs.add(kBaseFact, store::Snapshot::of_image(image)->files().bytes(),
                            image->manifest.digest.hex().substr(0, 12));
  return prepared;
}

}  // namespace slipway::engine
