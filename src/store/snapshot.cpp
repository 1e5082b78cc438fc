// Implements "snapshots": a snapshot is a stage's root file system after a step, kept as a base image plus a
// chain of "diffs", the files that each step changed. Computes a snapshot's ids and its whole file tree, and
// serialises a step's result for the build cache.

#include "store/snapshot.hpp"

#include <algorithm>
#include <cmath>

#include "base/encoding.hpp"
#include "base/units.hpp"
#include "store/store.hpp"
#include "store/unpack.hpp"

namespace slipway::store {

std::string StepResult::encode() const {
  Encoder out;
  out.text(diff.encode());
  out.number(created);
  out.number(std::llround(seconds * kMillisecondsPerSecond));
  out.boolean(resumed);
  out.number(needs.size());
  for (const Digest& key : needs) out.digest(key);
  return out.bytes();
}

StepResult StepResult::decode(std::string_view bytes) {
  Decoder in(bytes);
  StepResult result;
  result.diff = DiffRef::decode(in.text());
  result.created = static_cast<int64_t>(in.number());
  result.seconds = static_cast<double>(in.number()) / kMillisecondsPerSecond;
  result.resumed = in.boolean();
  const uint64_t need_count = in.number();
  for (uint64_t i = 0; i < need_count; ++i) result.needs.push_back(in.digest());
  return result;
}

SnapshotPtr Snapshot::scratch() { return of_image(nullptr); }

SnapshotPtr Snapshot::of_image(std::shared_ptr<const image::Image> image) {
  KeyHasher hasher("image snapshot");
  if (image) {
    for (const Digest& diff_id : image->config.diff_ids) hasher.add("layer", diff_id);
  }

  std::shared_ptr<Snapshot> snapshot(new Snapshot);
  snapshot->id_ = hasher.finish();
  // An image's layers have the same times on every host, so the digest that covers file times (id_) can also
  // serve as the digest that ignores them (files_).
  snapshot->files_ = snapshot->id_;
  snapshot->resumed_ = image && image->config.labels.contains(kResumedLabel);
  snapshot->image_ = std::move(image);
  return snapshot;
}

SnapshotPtr Snapshot::on_top(SnapshotPtr parent, StepResult step) {
  const DiffRef& diff = step.diff;
  std::shared_ptr<Snapshot> snapshot(new Snapshot);
  snapshot->id_ = KeyHasher("snapshot").add("parent", parent->id_).add("diff", diff.encoded_digest).finish();
  snapshot->files_ = KeyHasher("files").add("parent", parent->files_).add("diff", diff.files).finish();
  snapshot->resumed_ = parent->resumed_ || step.resumed;
  snapshot->image_ = parent->image_;
  snapshot->parent_ = std::move(parent);
  snapshot->step_ = std::move(step);
  return snapshot;
}

// The default destructor would free a long chain by recursion, with a stack frame for each step.
// This loop frees each ancestor while it holds the next ancestor, so no destructor goes deeper.
Snapshot::~Snapshot() {
  SnapshotPtr ancestor = std::move(parent_);
  while (ancestor && ancestor.use_count() == 1) {
    SnapshotPtr next = ancestor->parent_;
    ancestor = std::move(next);
  }
}

image::NodePtr Snapshot::tree(Store& store) const {
  // compute_tree() also locks ancestors. A child is always locked before its ancestors, which
  // rules out deadlock.
  const std::lock_guard lock(mutex_);
  if (!tree_) tree_ = compute_tree(store);
  return tree_;
}

image::NodePtr Snapshot::compute_tree(Store& store) const {
  if (!parent_) {
    if (!image_) return image::empty_tree();
    return unpack(store, *image_);
  }

  // Collect the diffs down to the nearest ancestor that has its tree, or else down to the bottom.
  std::vector<DiffRef> diffs{step_.diff};
  const Snapshot* ancestor = parent_.get();
  while (ancestor->parent_ && !ancestor->has_tree()) {
    diffs.push_back(ancestor->step_.diff);
    ancestor = ancestor->parent_.get();
  }
  std::ranges::reverse(diffs);

  image::NodePtr result = ancestor->tree(store);
  for (const DiffRef& diff : diffs) {
    if (!diff.empty) result = image::apply_diff(result, store.diffs().load(diff));
  }
  return result;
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
