#pragma once

#include <vector>

#include "base/parallel.hpp"
#include "exporter/layer_plan.hpp"
#include "exporter/output.hpp"
#include "store/layers.hpp"

namespace slipway::exporter {

// Makes the layers of a chain of snapshots, ahead of time where it can. Layers are made one after another,
// each on all cores, so that a later one finds the compressed pieces of the earlier ones.
class LayerMaker {
 public:
  LayerMaker(store::Store& store, std::optional<int64_t> fixed_time)
      : store_(store), fixed_time_(fixed_time), layers_(store) {}
  ~LayerMaker() { layers_.cancel(); }

  // Starts on the base's layers and the top step's. A failure is kept quiet, since `make` meets it again.
  void prepare(const store::SnapshotPtr& top, const Encoding& encoding);
  // The base's layers and those of `plan`, with their media types.
  std::vector<store::Layer> make(const std::vector<store::SnapshotPtr>& chain,
                                 const std::vector<StepRange>& plan, const Encoding& encoding);

 private:
  std::vector<store::Layer> base_layers(const store::Snapshot& bottom, const Encoding& encoding);
  store::Layer step_layer(const std::vector<store::SnapshotPtr>& chain, StepRange steps,
                          const Encoding& encoding);

  store::Store& store_;
  std::optional<int64_t> fixed_time_;
  store::Layers layers_;
  ThreadPool queue_{1};
};

}  // namespace slipway::exporter
