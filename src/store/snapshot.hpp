#pragma once

#include <cstdint>
#include <memory>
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

// The label of an image that holds a resumed step.
constexpr const char* kResumedLabel = "slipway.resumed";

// What a step left behind, as the cache remembers it.
struct StepResult {
  DiffRef diff;
  int64_t created = 0;        // nanoseconds since 1970
  double seconds = 0;         // how long the step took
  bool resumed = false;       // it went on from a failed run's files, or read from a snapshot that did
  std::vector<Digest> needs;  // the keys of the steps whose files it used, for gc to keep those too

  std::string encode() const;
  static StepResult decode(std::string_view text);
};

// An immutable root file system: an image or nothing, and the diffs of some steps on top. Making one reads
// nothing. The image is fetched, and manifests are loaded, only if someone asks for the tree.
class Snapshot {
 public:
  static SnapshotPtr scratch();
  static SnapshotPtr of_image(std::shared_ptr<const image::Image> image);
  static SnapshotPtr on_top(SnapshotPtr parent, StepResult step);
  ~Snapshot();

  // Names exactly these files, times included.
  const Digest& id() const { return id_; }
  // Names these files apart from their times, the same on every host.
  const Digest& files() const { return files_; }
  bool resumed() const { return resumed_; }

  // The image at the bottom; null for scratch.
  const std::shared_ptr<const image::Image>& image() const { return image_; }
  // Null for the bottom, where step() has no meaning.
  const SnapshotPtr& parent() const { return parent_; }
  const StepResult& step() const { return step_; }

  image::NodePtr tree(Store& store) const;

 private:
  Snapshot() = default;
  bool has_tree() const;

  Digest id_;
  Digest files_;
  bool resumed_ = false;
  std::shared_ptr<const image::Image> image_;
  SnapshotPtr parent_;
  StepResult step_;
  mutable std::mutex mutex_;
  mutable image::NodePtr tree_;
};

// The snapshots from the bottom up to `top`, both included.
std::vector<SnapshotPtr> chain_of(const SnapshotPtr& top);

}  // namespace slipway::store
