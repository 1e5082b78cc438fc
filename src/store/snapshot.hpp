#pragma once

// Defines the "snapshot", which is a stage's root file system after a step, and the cached result of a step.
//
// A snapshot is a link in a chain. The bottom of the chain is a base image, or the empty "scratch". Every
// other snapshot is its parent plus the "diff" of a step: the files that the step added, changed or deleted.

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/digest.hpp"
#include "base/once.hpp"
#include "image/image.hpp"
#include "image/tree.hpp"
#include "store/diffs.hpp"

namespace slipway::store {

class Store;
class Snapshot;
using SnapshotPtr = std::shared_ptr<const Snapshot>;

// An image has this label if any of its steps was "resumed": continued from the files of a failed run.
constexpr const char* kResumedLabel = "slipway.resumed";

// The result of a step, as the build cache stores it.
struct StepResult {
  DiffRef diff;
  // When the step finished, in nanoseconds since 1970.
  int64_t created = 0;
  // How long the step took.
  double seconds = 0;
  // Whether the step continued from the files of a failed run, or read from a snapshot that did.
  bool resumed = false;
  // The cache keys of the steps whose files this step used. gc keeps those steps as long as this step.
  std::vector<Digest> needs;

  std::string encode() const;
  static StepResult decode(std::string_view bytes);
};

// Immutable and thread-safe. Creating a snapshot reads nothing: only tree() fetches layers and loads diffs.
class Snapshot {
 public:
  // The empty file system of FROM scratch.
  static SnapshotPtr scratch();
  static SnapshotPtr of_image(std::shared_ptr<const image::Image> image);
  static SnapshotPtr on_top(SnapshotPtr parent, StepResult step);
  ~Snapshot();

  // Identifies the snapshot's files exactly, times included.
  const Digest& id() const { return id_; }
  // Identifies the snapshot's files apart from their times. The value is the same on every host.
  const Digest& files() const { return files_; }
  // Whether any step of the chain, or of the base image, was resumed.
  bool resumed() const { return resumed_; }

  // The image at the bottom of the chain, or null for scratch.
  const std::shared_ptr<const image::Image>& image() const { return image_; }
  // Null for the bottom of the chain.
  const SnapshotPtr& parent() const { return parent_; }
  // Has no meaning for the bottom of the chain.
  const StepResult& step() const { return step_; }

  // The whole file tree. The first call computes the tree, and may have to unpack the base image.
  image::NodePtr tree(Store& store) const;

 private:
  Snapshot() = default;
  image::NodePtr compute_tree(Store& store) const;
  bool has_tree() const;

  Digest id_;
  Digest files_;
  bool resumed_ = false;
  std::shared_ptr<const image::Image> image_;
  SnapshotPtr parent_;
  StepResult step_;

  mutable std::mutex mutex_;
  mutable image::NodePtr tree_;  // null until tree() has been called
};

// The chain that ends at `top`. The bottom comes first, and `top` comes last.
std::vector<SnapshotPtr> chain_of(const SnapshotPtr& top);

}  // namespace slipway::store
