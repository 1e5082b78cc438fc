#pragma once

#include "base/parallel.hpp"
#include "exporter/layer_plan.hpp"
#include "exporter/output.hpp"
#include "exporter/package_layers.hpp"
#include "store/layers.hpp"

namespace slipway::exporter {

struct Layering {
  static constexpr uint64_t kDefaultLargest = 9'500'000'000;

  // If set, the final tree is cut by package; else each step has a layer.
  std::function<OwnerOf(const image::NodePtr& tree)> find_owners;
  uint64_t largest = kDefaultLargest;
};

struct MadeLayer {
  store::Layer layer;
  LayerOrigin origin;
};

// Makes the layers of a chain of snapshots, ahead of time where it can. Layers are made one after another,
// each on all cores, so that a later one finds the compressed pieces of the earlier ones.
class LayerMaker {
 public:
  // Hears of each layer as soon as it exists, perhaps more than once.
  using Listener =
      std::function<void(const image::Descriptor&, const Encoding&, const store::Snapshot& bottom)>;

  LayerMaker(store::Store& store, std::optional<int64_t> fixed_time, Layering layering, Listener listener)
      : store_(store),
        fixed_time_(fixed_time),
        layering_(std::move(layering)),
        listener_(std::move(listener)),
        layers_(store) {}
  ~LayerMaker() { layers_.cancel(); }

  // Starts on the base's layers and the top step's. A failure is kept quiet, since `make` meets it again.
  void prepare(const store::SnapshotPtr& top, const Encoding& encoding);

  // The base's layers and the new ones, with their media types.
  std::vector<MadeLayer> make(const std::vector<store::SnapshotPtr>& chain, const Encoding& encoding);

 private:
  std::vector<MadeLayer> base_layers(const store::Snapshot& bottom, const Encoding& encoding);
  std::vector<MadeLayer> step_layers(const std::vector<store::SnapshotPtr>& chain, StepRange steps,
                                     const Encoding& encoding);
  std::vector<MadeLayer> package_layers(const std::vector<store::SnapshotPtr>& chain,
                                        const Encoding& encoding);
  // `name` stands for all that `cut` depends on. The store remembers the parts, so it is called only if one
  // is new.
  std::vector<MadeLayer> cut_layers(KeyHasher name, const std::function<std::vector<Part>()>& cut,
                                    const store::Snapshot& bottom, const Encoding& encoding);
  store::LayerFormat format_of(const Encoding& encoding) const;
  MadeLayer announce(store::Layer layer, const store::Snapshot& bottom, const Encoding& encoding) const;

  store::Store& store_;
  std::optional<int64_t> fixed_time_;
  Layering layering_;
  Listener listener_;
  store::Layers layers_;
  ThreadPool queue_{1};
};

}  // namespace slipway::exporter
