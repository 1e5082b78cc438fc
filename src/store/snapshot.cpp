#include "store/snapshot.hpp"

#include <algorithm>
#include <cmath>

#include "store/encoding.hpp"
#include "store/store.hpp"
#include "store/unpack.hpp"

namespace slipway::store {

std::string StepResult::encode() const {
  Encoder out;
  out.text(diff.encode())
      .number(created)
      .number(std::llround(seconds * 1000))
      .number(resumed ? 1 : 0)
      .number(needs.size());
  for (const Digest& key : needs) out.digest(key);
  return out.bytes();
}

StepResult StepResult::decode(std::string_view text) {
  Decoder in(text);
  StepResult result{.diff = DiffRef::decode(in.text()),
                    .created = static_cast<int64_t>(in.number()),
                    .seconds = static_cast<double>(in.number()) / 1000,
                    .resumed = in.number() != 0};
  for (uint64_t left = in.number(); left > 0; --left) result.needs.push_back(in.digest());
  return result;
}

SnapshotPtr Snapshot::scratch() { return of_image(nullptr); }

SnapshotPtr Snapshot::of_image(std::shared_ptr<const image::Image> image) {
  KeyHasher hash("image snapshot");
  if (image) {
    for (const Digest& diff_id : image->config.diff_ids) hash.add("layer", diff_id);
  }
  std::shared_ptr<Snapshot> snapshot(new Snapshot);
  snapshot->id_ = snapshot->files_ = hash.finish();
  snapshot->resumed_ = image && image->config.labels.contains(kResumedLabel);
  snapshot->image_ = std::move(image);
  return snapshot;
}

SnapshotPtr Snapshot::on_top(SnapshotPtr parent, StepResult step) {
  std::shared_ptr<Snapshot> snapshot(new Snapshot);
  snapshot->id_ = KeyHasher("snapshot").add("parent", parent->id_).add("diff", step.diff.manifest).finish();
  snapshot->files_ = KeyHasher("files").add("parent", parent->files_).add("diff", step.diff.files).finish();
  snapshot->resumed_ = parent->resumed_ || step.resumed;
  snapshot->image_ = parent->image_;
  snapshot->parent_ = std::move(parent);
  snapshot->step_ = std::move(step);
  return snapshot;
}

Snapshot::~Snapshot() {
  // A long chain would otherwise be released by recursion, a frame a step.
  for (SnapshotPtr below = std::move(parent_); below && below.use_count() == 1;) {
    below = SnapshotPtr(below->parent_);
  }
}

image::NodePtr Snapshot::tree(Store& store) const {
  // Locks are taken from the top of a chain downwards, so they cannot deadlock.
  const std::lock_guard lock(mutex_);
  if (tree_) return tree_;
  if (!parent_) return tree_ = image_ ? unpack(store, *image_) : image::empty_tree();

  std::vector<DiffRef> diffs{step_.diff};
  const Snapshot* below = parent_.get();
  for (; below->parent_ && !below->has_tree(); below = below->parent_.get())
    diffs.push_back(below->step_.diff);
  image::NodePtr tree = below->tree(store);
  for (; !diffs.empty(); diffs.pop_back()) {
    if (!diffs.back().empty) tree = image::apply_diff(tree, store.diffs().load(diffs.back()));
  }
  return tree_ = tree;
}

bool Snapshot::has_tree() const {
  const std::lock_guard lock(mutex_);
  return tree_ != nullptr;
}

std::vector<SnapshotPtr> chain_of(const SnapshotPtr& top) {
  std::vector<SnapshotPtr> chain;
  for (SnapshotPtr snapshot = top; snapshot; snapshot = snapshot->parent()) chain.push_back(snapshot);
  std::ranges::reverse(chain);
  return chain;
}

}  // namespace slipway::store
