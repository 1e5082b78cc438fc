// Writes and reads the entry of a shared attempt.
//
// The head has these fields, in the format of base/encoding.hpp. A withdrawn entry has only the first.
//   the format; the place and the identity of the step; the cost in milliseconds; the start time;
//   the digest of the base image's manifest, if there is a base; the RunSpec without its snapshot
//
// The tree has a diff under each of these names:
//   start        from the base image to the files that the step started on
//   end          from there to the files that the command left
//   0, 1, ...    the files of each mount that has files

#include "engine/run/shared_attempt.hpp"

#include <cmath>
#include <memory>
#include <utility>

#include "base/units.hpp"

namespace slipway::engine {
namespace {

// The entry is of use for days at most, so a release reads no other format.
constexpr std::string_view kSharedAttemptFormat = "slipway shared attempt 1";

bool has_files(const RunSpec::Mount& mount) { return mount.files.encoded_size > 0; }

cache::Entry entry_of(store::Store& store, const Attempt& attempt, RunSpec spec) {
  const store::SnapshotPtr start = std::exchange(spec.snapshot, store::Snapshot::scratch());
  const store::SnapshotPtr base = store::chain_of(start).front();
  const auto tree = std::make_shared<image::Node>();
  tree->children["start"] = image::diff_trees(base->tree(store), start->tree(store));
  tree->children["end"] = image::diff_trees(start->tree(store), attempt.files());
  for (size_t i = 0; i < spec.mounts.size(); ++i) {
    const RunSpec::Mount& mount = spec.mounts[i];
    if (has_files(mount)) tree->children[std::to_string(i)] = store.diffs().load(mount.files);
  }

  cache::Entry entry{.tree = tree};
  Encoder out;
  out.text(kSharedAttemptFormat);
  encode_step(out, attempt.place(), attempt.identity().value());
  out.number(std::llround(attempt.cost() * kMillisecondsPerSecond)).number(attempt.start_time());
  out.boolean(base->image() != nullptr);
  if (base->image()) {
    out.digest(base->image()->manifest.digest);
    entry.needs.push_back(cache::base_image_entry_name(base->image()->manifest.digest));
  }
  spec.encode(out);
  if (!spec.process.limits.empty()) spec.process.limits.encode(out);
  entry.head = out.bytes();
  return entry;
}

}  // namespace

Digest SharedAttempt::entry_name(const std::string& project, const std::string& stage) {
  return KeyHasher("shared attempt").add("project", project).add("stage", stage).finish();
}

std::optional<SharedAttempt> SharedAttempt::find(store::Store& store, cache::SharedCache& cache,
                                                 const Digest& name) {
  const std::optional<cache::Entry> entry = cache.find(name);
  if (!entry) return std::nullopt;
  Decoder in(entry->head);
  if (in.text() != kSharedAttemptFormat || in.is_done()) return std::nullopt;

  SharedAttempt attempt;
  decode_step(in, attempt.place, attempt.identity);
  attempt.cost = static_cast<double>(in.number()) / kMillisecondsPerSecond;
  attempt.start_time = static_cast<int64_t>(in.number());

  store::SnapshotPtr base = store::Snapshot::scratch();
  if (in.boolean()) {
    std::optional<image::Image> image = cache.find_image(cache::base_image_entry_name(in.digest()));
    if (!image) return std::nullopt;
    base = store::Snapshot::of_image(std::make_shared<const image::Image>(std::move(*image)));
  }

  const auto diff_named = [&](const std::string& child) {
    const image::NodePtr diff = entry->tree->child(child);
    if (!diff) throw Error(Fault::Host, "the shared cache has only a part of a failed step's files");
    return store.diffs().save_without_content(diff);
  };
  attempt.spec = RunSpec::decode(in);
  if (!in.is_done()) attempt.spec.process.limits = ProcessLimits::decode(in);
  attempt.spec.snapshot = store::Snapshot::on_top(base, {.diff = diff_named("start")});
  attempt.end = store::Snapshot::on_top(attempt.spec.snapshot, {.diff = diff_named("end")});
  for (size_t i = 0; i < attempt.spec.mounts.size(); ++i) {
    RunSpec::Mount& mount = attempt.spec.mounts[i];
    if (has_files(mount)) mount.files = diff_named(std::to_string(i));
  }
  return attempt;
}

Digest share_attempt(Engine& engine, const Attempt& attempt, const RunSpec& clean_spec) {
  const Digest name = SharedAttempt::entry_name(attempt.place().project, attempt.place().stage);
  const auto publish = [&] {
    cache::Entry entry = entry_of(engine.store, attempt, clean_spec);
    engine.store.contents().flush();
    engine.shared_cache.publish(name, std::move(entry));
  };
  if (engine.team == nullptr) {
    publish();
    return name;
  }

  // The end of any job ends the whole stage, so each job waits until the files are in the cache.
  team::Team& team = *engine.team;
  while (!team.is_finished(name.prefix())) {
    if (!team.try_claim(name.prefix(), team::Patience::Short)) {
      team.wait_for_news();
      continue;
    }
    try {
      if (!team.is_finished(name.prefix())) publish();
    } catch (const std::exception&) {
      team.release(name.prefix(), team::Ending::Abandoned);
      throw;
    }
    team.release(name.prefix(), team::Ending::Finished);
  }
  return name;
}

void withdraw_shared_attempt(cache::SharedCache& cache, const Digest& name) {
  cache.publish(name, {.head = Encoder().text(kSharedAttemptFormat).bytes()});
}

}  // namespace slipway::engine
