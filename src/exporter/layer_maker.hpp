#pragma once

// Makes the compressed layers of a build's result, in the background where possible.
//
// The base image's layers are reused. The build's own changes are layered in one of two ways:
//   - By step: each step that changed files gets a layer (see layer_plan.hpp).
//   - By package: the final file tree is split by the packages that own the files (see package_layers.hpp).
//
// In both cases, a layer that would exceed the size limit is split further.

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/parallel.hpp"
#include "exporter/history.hpp"
#include "exporter/layer_plan.hpp"
#include "exporter/output.hpp"
#include "exporter/package_layers.hpp"
#include "store/layers.hpp"

namespace slipway::exporter {

// The settings that control how a build's changes are divided into layers.
struct Layering {
  // Several registries refuse a layer of 10 GB.
  static constexpr uint64_t kDefaultMaxLayerSize = 9'500'000'000;

  // Reads the package databases of a file tree.
  // If this function is set, the image is layered by package. Otherwise the image is layered by step.
  std::function<PackageOwnerLookup(const image::NodePtr& tree)> read_package_owners;
  // The maximum size of a new layer, in bytes.
  uint64_t max_layer_size = kDefaultMaxLayerSize;
};

struct ExportedLayer {
  store::Layer stored;
  // Not set for a layer of the base image.
  LayerOrigin origin;
};

// The compression that a layer's media type names. An unknown type counts as gzip.
image::Compression compression_of(const image::Descriptor& layer);

// Each layer is compressed on all cores, and the layers of two steps may be made at the same time.
// A large file that an earlier layer also holds is therefore not compressed again: its bytes are reused.
class LayerMaker {
 public:
  // The snapshots (states of the file system) of a build: the base image, then the result of each step.
  using Chain = std::vector<store::SnapshotPtr>;

  // Called on a background thread as soon as a layer exists. May be called repeatedly for one layer.
  using LayerCallback = std::function<void(const image::Descriptor& blob, const Encoding& encoding,
                                           const store::Snapshot& base)>;

  // `source_date` is SOURCE_DATE_EPOCH, in nanoseconds.
  LayerMaker(store::Store& store, std::optional<int64_t> source_date, Layering layering,
             LayerCallback on_layer_ready);
  // Cancels the background work.
  ~LayerMaker();

  // Starts to make the layers of the base image and of the step `top`, and returns at once.
  // A failure is not reported here. make_layers() repeats the work, and then throws the error.
  void prepare(const store::SnapshotPtr& top, const Encoding& encoding);

  // Returns all layers of the image, with their media types set. The base image's layers come first.
  // The store, Slipway's local cache, keeps layers, so those that prepare() made are not compressed again.
  std::vector<ExportedLayer> make_layers(const Chain& chain, const Encoding& encoding);

 private:
  // With two layers at a time, a layer that repeats the files of the layer below is written while those files
  // are compressed (store/piece_exchange.hpp). Each further layer would take as much memory again.
  static constexpr unsigned kLayersAtOnce = 2;

  using ComputeParts = std::function<std::vector<DiffPart>()>;

  bool layers_by_package() const { return layering_.read_package_owners != nullptr; }
  store::LayerFormat layer_format(const Encoding& encoding) const;

  // All the functions below run on the background threads.
  void make_early_layers(const Chain& chain, const Encoding& encoding);
  std::vector<ExportedLayer> make_all_layers(const Chain& chain, const Encoding& encoding);
  std::vector<ExportedLayer> make_base_layers(const store::Snapshot& base, const Encoding& encoding);
  std::vector<ExportedLayer> make_step_layers(const Chain& chain, StepRange steps, const Encoding& encoding);
  bool cached_answer(KeyHasher key_hasher, const std::function<bool()>& compute_answer);
  std::vector<ExportedLayer> make_package_layers(const Chain& chain, const Encoding& encoding);
  std::vector<ExportedLayer> make_split_layers(KeyHasher key_hasher, const ComputeParts& compute_parts,
                                               const store::Snapshot& base, const Encoding& encoding);
  std::string split_and_save(const Digest& cache_key, const std::vector<DiffPart>& parts);
  ExportedLayer finish_layer(store::Layer layer, const store::Snapshot& base, const Encoding& encoding) const;

  store::Store& store_;
  std::optional<int64_t> source_date_;
  Layering layering_;
  LayerCallback on_layer_ready_;
  store::Layers layer_store_;
  // Declared last, so that the threads have ended before the members that they use are destroyed.
  ThreadPool background_threads_{kLayersAtOnce};
};

}  // namespace slipway::exporter
