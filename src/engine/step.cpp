// Computes the parts of a cache key that all kinds of step share, such as the digests of a step's inputs.
//
// The cache key of `COPY --from` needs the digest of the copied files.
// Selecting those files from a snapshot (the file system of a stage or an image) means loading the snapshot's
// tree, and perhaps fetching and unpacking a base image.
// A cached build should do none of that work. The database of the store, Slipway's local cache, therefore has
// "shortcut" records, which map a snapshot and a request straight to the digest of the selected files.

#include "engine/step.hpp"

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/text.hpp"
#include "engine/inputs/repetition.hpp"
#include "image/path_limits.hpp"

namespace slipway::engine {
namespace {

// How many hexadecimal digits of a base image's digest a message shows.
constexpr size_t kShortDigestLength = 12;

// The source's name for messages.
std::string describe_source(const StepContext& context, const plan::Source& source) {
  if (source.kind == plan::Source::Kind::Stage) return "the stage " + context.graph.stages[source.stage].name;
  return context.engine.sources.name_of(source);
}

StepInput input_from_selection(const std::vector<SelectedFile>& selection) {
  return {.digest = digest_of(selection), .load = [selection] { return selection; }};
}

// Looks in the store, and then in the cache that is shared with other machines.
// A shortcut from the shared cache is copied to the store.
std::optional<Digest> find_shortcut(Engine& engine, const Digest& shortcut, const store::Snapshot& source) {
  store::Index& index = engine.store.index();
  if (const auto record = index.get(store::RecordKind::Shortcut, shortcut.bytes())) {
    return Digest::from_bytes(*record);
  }
  if (!source.image()) return std::nullopt;  // such shortcuts are never shared

  const std::optional<cache::Entry> entry = engine.shared_cache.find(shortcut);
  if (!entry || entry->head.size() != Digest::kSize) return std::nullopt;
  index.put(store::RecordKind::Shortcut, shortcut.bytes(), entry->head);
  return Digest::from_bytes(entry->head);
}

StepInput input_from_snapshot(Engine& engine, const store::SnapshotPtr& snapshot,
                              const FileRequest& request) {
  const auto load = [&sources = engine.sources, snapshot, request] {
    TreeSource tree(sources.tree(snapshot));
    std::vector<SelectedFile> selection = select(tree, request);
    refuse_repeated_files(selection);
    return selection;
  };

  const Digest shortcut = digest_of(snapshot->files().bytes(), request);
  StepInput input;
  if (const std::optional<Digest> digest = find_shortcut(engine, shortcut, *snapshot)) {
    input = {.digest = *digest, .load = load};
  } else {
    input = input_from_selection(load());
    engine.store.index().put(store::RecordKind::Shortcut, shortcut.bytes(), input.digest.bytes());
  }

  // A shared shortcut lets another host compute the key without fetching any layer of the snapshot's base
  // image. A snapshot without a base image has no such layers, so its shortcuts are not shared.
  if (snapshot->image() && !snapshot->resumed()) {
    engine.shared_cache.publish(shortcut, {std::string(input.digest.bytes())},
                                engine.options.cache_destinations);
  }
  return input;
}

// Records the earlier steps and the base image that the step runs on. If either has changed in a later build,
// that build can tell the user why the step is not cached.
void add_starting_point(KeyInputs& key_inputs, const StepContext& context) {
  key_inputs.add(kEarlierStepsSubject, context.begin_key("start").finish().bytes());

  const std::shared_ptr<const image::Image>& base = context.state.snapshot->image();
  if (!base) return;
  const Digest base_files = store::Snapshot::of_image(base)->files();
  const std::string short_digest = base->manifest.digest.hex().substr(0, kShortDigestLength);
  key_inputs.add(kBaseImageSubject, base_files.bytes(), short_digest);
}

}  // namespace

KeyHasher StepContext::begin_key(std::string_view purpose) const {
  KeyHasher key(purpose);
  key.add("lineage", state.lineage);
  key.add("files", state.snapshot->files());
  return key;
}

StepInput resolve_input(const StepContext& context, const plan::Source& source, const FileRequest& request) {
  Engine& engine = context.engine;
  StepInput input;
  if (source.kind == plan::Source::Kind::Context) {
    input = input_from_selection(engine.sources.select(source, request));
    input.is_loaded = true;
  } else if (source.kind == plan::Source::Kind::Stage) {
    input = input_from_snapshot(engine, context.snapshot_of_stage(source.stage), request);
  } else {
    input = input_from_snapshot(engine, engine.sources.snapshot(source), request);
  }
  input.subject = quote(request.pattern) + " of " + describe_source(context, source);
  return input;
}

PreparedStep prepare(const StepContext& context, const plan::Step& step) {
  const auto prepare_action = [&](const auto& action) { return prepare(context, action); };
  PreparedStep prepared = std::visit(prepare_action, step.action);

  // Any kind of step can make a path too long, if only by moving or copying a deep directory.
  prepared.run = [run = std::move(prepared.run)](const events::Tasks::Running& task, const Digest& key) {
    StepOutput output = run(task, key);
    image::check_path_lengths(*output.diff);
    return output;
  };

  prepared.key_inputs.add(kInstructionSubject, step.title);
  if (!is_linked_copy(step)) add_starting_point(prepared.key_inputs, context);
  return prepared;
}

bool is_linked_copy(const plan::Step& step) {
  const auto* copy = std::get_if<plan::Copy>(&step.action);
  return copy != nullptr && copy->link;
}

}  // namespace slipway::engine
