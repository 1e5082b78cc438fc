#include "exporter/layer_maker.hpp"

#include <algorithm>

#include "store/store.hpp"

namespace slipway::exporter {

using image::Compression;

void LayerMaker::prepare(const store::SnapshotPtr& top, const Encoding& encoding) {
  queue_.submit([this, top, encoding] {
    const std::vector<store::SnapshotPtr> chain = store::chain_of(top);
    const std::vector<StepRange> plan = plan_layers(chain);
    const size_t step = chain.size() - 1;
    if (step <= 1) base_layers(*chain[0], encoding);
    // Once steps share layers, each further step moves the cuts.
    const bool shares = std::ranges::any_of(plan, [](StepRange steps) { return steps.first != steps.last; });
    if (!shares && !plan.empty() && plan.back().last == step) step_layer(chain, plan.back(), encoding);
  });
}

std::vector<store::Layer> LayerMaker::make(const std::vector<store::SnapshotPtr>& chain,
                                           const std::vector<StepRange>& plan, const Encoding& encoding) {
  const auto work = [&] {
    std::vector<store::Layer> layers = base_layers(*chain[0], encoding);
    for (const StepRange& steps : plan) layers.push_back(step_layer(chain, steps, encoding));
    return layers;
  };
  return queue_.submit(work).get();
}

std::vector<store::Layer> LayerMaker::base_layers(const store::Snapshot& bottom, const Encoding& encoding) {
  if (!bottom.image()) return {};
  const image::Image& base = *bottom.image();
  std::vector<store::Layer> layers(base.layers.size());
  const auto compression_of = [&](size_t i) {
    return image::layer_compression(base.layers[i].media_type).value_or(Compression::Gzip);
  };
  const auto stays = [&](size_t i) {
    if (compression_of(i) == encoding.codec.compression) return true;
    const bool fits =
        encoding.media_types == image::MediaTypes::Oci || compression_of(i) != Compression::Zstd;
    return fits && !encoding.force_compression;
  };
  parallel_for(layers.size(), [&](size_t i) {
    if (stays(i)) layers[i] = layers_.copied(base, i);
  });
  for (size_t i = 0; i < layers.size(); ++i) {
    if (!stays(i)) layers[i] = layers_.converted(base, i, encoding.codec);
    layers[i].blob.media_type = image::layer_media_type(
        encoding.media_types, stays(i) ? compression_of(i) : encoding.codec.compression);
  }
  return layers;
}

store::Layer LayerMaker::step_layer(const std::vector<store::SnapshotPtr>& chain, StepRange steps,
                                    const Encoding& encoding) {
  const store::LayerFormat format{encoding.codec, encoding.rewrite_timestamp ? fixed_time_ : std::nullopt};
  const store::Snapshot& before = *chain[steps.first - 1];
  const store::Snapshot& after = *chain[steps.last];
  const auto merge = [&] {
    const image::NodePtr lower = before.tree(store_);
    return store_.diffs().save(image::diff_trees(lower, after.tree(store_)));
  };
  store::Layer layer =
      steps.first == steps.last
          ? layers_.of_diff(after.step().diff, format)
          : layers_.of_diff(
                KeyHasher("merged steps").add("before", before.id()).add("after", after.id()).finish(), merge,
                format);
  layer.blob.media_type = image::layer_media_type(encoding.media_types, encoding.codec.compression);
  return layer;
}

}  // namespace slipway::exporter
