#include "build/step.hpp"

namespace slipway::build {

KeyHasher StepContext::key(std::string_view kind) const {
  KeyHasher hash(kind);
  hash.add("lineage", state.lineage).add("files", state.snapshot->files());
  return hash;
}

Taken take(const StepContext& context, const plan::Source& source, const Request& request) {
  Origins& origins = context.engine.origins;
  const auto loaded = [](const std::vector<Selected>& selection) {
    return Taken{digest_of(selection), [selection] { return selection; }};
  };
  if (FileSource* folder = origins.folder(source)) return loaded(select(*folder, request));

  const store::SnapshotPtr snapshot =
      source.kind == plan::Source::Kind::Stage ? context.stage(source.stage) : origins.snapshot(source);
  const auto load = [&origins, snapshot, request] {
    TreeSource tree(origins.tree(snapshot));
    return select(tree, request);
  };
  KeyHasher hash("request");
  hash.add("files", snapshot->files()).add("pattern", request.pattern).add_all("excludes", request.excludes);
  const Digest shortcut =
      hash.add("wildcards", request.wildcards ? 1 : 0).add("parents", request.parents ? 1 : 0).finish();

  store::Index& index = context.engine.store.index();
  if (const auto known = index.get(store::Kind::Shortcut, shortcut.bytes()))
    return {Digest::from_bytes(*known), load};
  Taken taken = loaded(load());
  index.put(store::Kind::Shortcut, shortcut.bytes(), taken.digest.bytes());
  return taken;
}

}  // namespace slipway::build
