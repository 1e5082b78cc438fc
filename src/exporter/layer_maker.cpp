#include "exporter/layer_maker.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "exporter/fixed_times.hpp"
#include "store/encoding.hpp"
#include "store/store.hpp"

namespace slipway::exporter {
namespace {

using image::Compression;

// The 2nd of January 1980, which a zip archive can hold in any time zone.
constexpr int64_t kPackageTime = 315'619'200 * kNanosecondsPerSecond;
// Some room is left for large packages that are split, and for those who build on the image.
constexpr size_t kMostPackageLayers = 100;
constexpr size_t kMostRunnableLayers = 125;

template <class Item>
void append(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

}  // namespace

void LayerMaker::prepare(const store::SnapshotPtr& top, const Encoding& encoding) {
  queue_.submit([this, top, encoding] {
    const std::vector<store::SnapshotPtr> chain = store::chain_of(top);
    const size_t step = chain.size() - 1;
    if (step <= 1) base_layers(*chain[0], encoding);
    if (layering_.find_owners) return;
    const std::vector<StepRange> plan = plan_layers(chain);
    // Once steps share layers, each further step moves the cuts.
    const bool shares = std::ranges::any_of(plan, [](StepRange steps) { return steps.first != steps.last; });
    if (!shares && !plan.empty() && plan.back().last == step) step_layers(chain, plan.back(), encoding);
  });
}

std::vector<MadeLayer> LayerMaker::make(const std::vector<store::SnapshotPtr>& chain,
                                        const Encoding& encoding) {
  const auto work = [&] {
    std::vector<MadeLayer> layers = base_layers(*chain[0], encoding);
    const size_t most = std::max(kMostRunnableLayers, layers.size() + 1);
    if (!layering_.find_owners) {
      for (const StepRange& steps : plan_layers(chain)) append(layers, step_layers(chain, steps, encoding));
    } else if (chain.size() > 1) {
      append(layers, package_layers(chain, encoding));
    }
    if (layers.size() <= most) return layers;
    throw Error(Fault::Input,
                fmt::format("with layers of at most {}, the image has {}, and runtimes take about {}",
                            format_size(layering_.largest), layers.size(), kMostRunnableLayers))
        .remedy("raise --max-layer-size");
  };
  return queue_.submit(work).get();
}

store::LayerFormat LayerMaker::format_of(const Encoding& encoding) const {
  return {encoding.codec, encoding.rewrite_timestamp ? fixed_time_ : std::nullopt};
}

MadeLayer LayerMaker::announce(store::Layer layer, const store::Snapshot& bottom,
                               const Encoding& encoding) const {
  if (layer.blob.media_type.empty())
    layer.blob.media_type = image::layer_media_type(encoding.media_types, encoding.codec.compression);
  listener_(layer.blob, encoding, bottom);
  return {std::move(layer), {}};
}

std::vector<MadeLayer> LayerMaker::base_layers(const store::Snapshot& bottom, const Encoding& encoding) {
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
  std::vector<MadeLayer> made;
  made.reserve(layers.size());
  for (store::Layer& layer : layers) made.push_back(announce(std::move(layer), bottom, encoding));
  return made;
}

std::vector<MadeLayer> LayerMaker::step_layers(const std::vector<store::SnapshotPtr>& chain, StepRange steps,
                                               const Encoding& encoding) {
  const store::Snapshot& before = *chain[steps.first - 1];
  const store::Snapshot& after = *chain[steps.last];
  const store::DiffRef& diff = after.step().diff;
  std::vector<MadeLayer> made;
  if (steps.first != steps.last) {
    const auto merge = [&] {
      const image::NodePtr lower = before.tree(store_);
      return std::vector<Part>{{"", image::diff_trees(lower, after.tree(store_))}};
    };
    made =
        cut_layers(std::move(KeyHasher("merged steps").add("before", before.id()).add("after", after.id())),
                   merge, *chain[0], encoding);
  } else if (is_within(diff.tar_size, layering_.largest)) {
    made = {announce(layers_.of_diff(diff, format_of(encoding)), *chain[0], encoding)};
  } else {
    made = cut_layers(
        std::move(KeyHasher("large step").add("diff", diff.manifest)),
        [&] {
          return std::vector<Part>{{"", store_.diffs().load(diff)}};
        },
        *chain[0], encoding);
  }
  for (MadeLayer& one : made) one.origin.step = steps.last;
  return made;
}

std::vector<MadeLayer> LayerMaker::package_layers(const std::vector<store::SnapshotPtr>& chain,
                                                  const Encoding& encoding) {
  const int64_t time = std::min(kPackageTime, format_of(encoding).latest_time.value_or(kPackageTime));
  const size_t in_base = chain[0]->image() ? chain[0]->image()->layers.size() : 0;
  const auto cut = [&] {
    const image::NodePtr base = chain[0]->tree(store_);
    const image::NodePtr tree = chain.back()->tree(store_);
    return cut_by_package(image::diff_trees(base, with_fixed_times(base, tree, time, store_.contents())),
                          layering_.find_owners(tree),
                          kMostPackageLayers - std::min(in_base, kMostPackageLayers - 1));
  };
  return cut_layers(std::move(KeyHasher("packages 1").add("files", chain.back()->id()).add("time", time)),
                    cut, *chain[0], encoding);
}

std::vector<MadeLayer> LayerMaker::cut_layers(KeyHasher name, const std::function<std::vector<Part>()>& cut,
                                              const store::Snapshot& bottom, const Encoding& encoding) {
  const Digest key = name.add("largest", layering_.largest).finish();
  Once<std::string> cut_now;
  const auto cut_and_save = [&] {
    store::Encoder out;
    for (const Part& whole : cut()) {
      for (const Part& part : split_by_size(whole, layering_.largest))
        out.text(part.name).text(store_.diffs().save(part.diff).encode());
    }
    store_.index().put(store::RecordKind::Shortcut, key.bytes(), out.bytes());
    return out.bytes();
  };
  const std::optional<std::string> known = store_.index().get(store::RecordKind::Shortcut, key.bytes());
  std::vector<MadeLayer> made;
  for (store::Decoder in(known ? *known : cut_now.get(cut_and_save)); !in.is_done();) {
    const std::string part(in.text());
    const store::DiffRef diff = store::DiffRef::decode(in.text());
    // Nothing keeps the parts' manifests from gc, so they are made again with any layer.
    const auto find_diff = [&] {
      cut_now.get(cut_and_save);
      return diff;
    };
    made.push_back(
        announce(layers_.of_diff(diff.manifest, find_diff, format_of(encoding)), bottom, encoding));
    made.back().origin.name = trim(part);
  }
  return made;
}

}  // namespace slipway::exporter
