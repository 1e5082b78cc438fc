// Puts the slimmed diffs together as a chain of snapshots, or as an image.

#include "driver/slim/slim.hpp"

#include <algorithm>

#include "base/kit_names.hpp"
#include "base/text.hpp"
#include "driver/slim/slim_record.hpp"
#include "driver/slim/slimmed_diffs.hpp"
#include "exporter/history.hpp"
#include "exporter/layer_maker.hpp"
#include "image/documents.hpp"
#include "image/manifest.hpp"
#include "store/layers.hpp"

namespace slipway::driver {
namespace {

// Changes an image's layers. The layers that stay keep their blobs, and so their digests.
class LayerReplacer {
 public:
  LayerReplacer(store::Store& store, const image::Image& image)
      : store_(store), image_(image), layers_(image.layers), config_(image.config) {
    if (image.manifest.media_type == image::kDockerManifest) family_ = image::MediaTypes::Docker;
  }

  image::Config& config() { return config_; }

  // Each layer is compressed in the format that it had.
  void replace(const std::vector<std::optional<store::DiffRef>>& diffs) {
    for (size_t i = 0; i < layers_.size(); ++i) {
      if (diffs.at(i)) put(i, *diffs[i], exporter::compression_of(layers_[i]));
    }
  }

  void append(const store::DiffRef& diff) {
    const image::Compression compression = exporter::compression_of(layers_.back());
    layers_.emplace_back();
    config_.diff_ids.emplace_back();
    put(layers_.size() - 1, diff, compression);
  }

  image::Image finish() const {
    const image::Annotations annotations = image::Document::parse(image_.manifest_json).annotations;
    image::Image result = image::make_image(config_.to_json(), layers_, family_, annotations);
    // The exporter looks for each blob in the store first.
    result.blobs = image_.blobs;
    return result;
  }

 private:
  void put(size_t position, const store::DiffRef& diff, image::Compression compression) {
    store::LayerFormat format;
    format.codec.compression = compression;
    const store::Layer layer = store::Layers(store_).of_diff(diff, format);
    layers_[position] = layer.blob;
    layers_[position].media_type = image::layer_media_type(family_, compression);
    config_.diff_ids[position] = layer.diff_id;
  }

  store::Store& store_;
  const image::Image& image_;
  image::MediaTypes family_ = image::MediaTypes::Oci;
  std::vector<image::Descriptor> layers_;
  image::Config config_;
};

void warn_of_earlier_slimming(const image::Config& config, const SlimRequest& request, SlimReport& report) {
  const auto label = config.labels.find(kit_names::kSlimLabel);
  if (label == config.labels.end()) return;
  for (const std::string& gpu : split(names_of_gpus(request), ',')) {
    if (std::ranges::count(split(label->second, ','), gpu) > 0) continue;
    report.warnings.push_back({.message = "the image or its base was slimmed for " +
                                          printable(label->second) +
                                          " before, and may have lost its code for " + gpu,
                               .remedy = "start from the whole image"});
  }
}

void note_slimming(image::Config& config, const SlimRequest& request) {
  config.labels[kit_names::kSlimLabel] = names_of_gpus(request);
  config.history.push_back(
      {.created = config.created, .created_by = "slipway: slim for " + names_of_gpus(request)});
}

}  // namespace

bool slim_snapshot(store::Store& store, const SlimRequest& request, store::SnapshotPtr& top,
                   image::Config& config, SlimReport& report) {
  const SlimmedDiffs diffs = slimmed_diffs(store, request, top, config);
  report = diffs.report;
  warn_of_earlier_slimming(config, request, report);
  if (!diffs.records) return false;

  store::SnapshotPtr slimmed = store::Snapshot::scratch();
  size_t position = 0;  // in diffs.replaced
  if (top->image()) {
    LayerReplacer base(store, *top->image());
    base.replace(diffs.replaced);
    slimmed = store::Snapshot::of_image(std::make_shared<image::Image>(base.finish()));
    position = top->image()->layers.size();
  }

  for (const store::SnapshotPtr& snapshot : store::chain_of(top)) {
    if (!snapshot->parent()) continue;
    store::StepResult step = snapshot->step();
    step.diff = diffs.replaced.at(position++).value_or(step.diff);
    slimmed = store::Snapshot::on_top(slimmed, step);
  }

  top = store::Snapshot::on_top(slimmed, {.diff = *diffs.records});
  note_slimming(config, request);
  return true;
}

image::Image slim_image(store::Store& store, const SlimRequest& request, const image::Image& image,
                        SlimReport& report) {
  const store::SnapshotPtr top = store::Snapshot::of_image(std::make_shared<image::Image>(image));
  const SlimmedDiffs diffs = slimmed_diffs(store, request, top, image.config);
  report = diffs.report;
  warn_of_earlier_slimming(image.config, request, report);
  if (!diffs.records) return image;

  LayerReplacer slimmed(store, image);
  slimmed.replace(diffs.replaced);
  slimmed.append(*diffs.records);
  exporter::repair_base_history(slimmed.config().history, image.config);
  note_slimming(slimmed.config(), request);
  return slimmed.finish();
}

}  // namespace slipway::driver
