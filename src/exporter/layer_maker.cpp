// Divides a build's changes into layers, by step or by package, and compresses the layers on
// background threads. The input is a chain of snapshots: the file system of the base image, and its
// state after each step. Layers are made from diffs (trees of changed files), and are cached in the
// store, Slipway's local cache.

#include "exporter/layer_maker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/once.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "exporter/fixed_mtimes.hpp"
#include "exporter/step_layer.hpp"
#include "image/tar_stream.hpp"
#include "store/store.hpp"

namespace slipway::exporter {
namespace {

using image::Compression;

// Container runtimes cannot run an image with many more layers than this number.
constexpr size_t kMaxRunnableLayers = 125;

// Layering by package stays below kMaxRunnableLayers. The difference is left for large packages that must be
// split, and for images that are built on this image.
constexpr size_t kMaxLayersByPackage = 100;

void append_layers(std::vector<ExportedLayer>& layers, const std::vector<ExportedLayer>& new_layers) {
  layers.insert(layers.end(), new_layers.begin(), new_layers.end());
}

// A base layer is kept unchanged if possible. Recompression takes time, and changes the layer's digest.
bool needs_recompression(const image::Descriptor& base_layer, const Encoding& encoding) {
  const Compression compression = compression_of(base_layer);
  if (compression == encoding.codec.compression) return false;
  if (encoding.force_compression) return true;
  // Docker's media types do not support zstd.
  return compression == Compression::Zstd && encoding.media_types == image::MediaTypes::Docker;
}

image::NodePtr diff_of_steps(store::Store& store, const store::Snapshot& before,
                             const store::Snapshot& after) {
  const bool is_one_step = after.parent().get() == &before;
  if (is_one_step) return store.diffs().load(after.step().diff);
  return image::diff_trees(before.tree(store), after.tree(store));
}

// If the build has moved one name of a hard-linked file of the base, the other names must count as new too.
image::NodePtr without_moved_links(const image::NodePtr& base_tree, const image::NodePtr& final_tree) {
  image::TreeEditor editor(base_tree);
  const image::NodePtr diff = image::diff_trees(base_tree, final_tree);
  for (const RootPath& path : other_names_of_linked_files(diff, final_tree)) editor.remove(path);
  return editor.finish();
}

}  // namespace

Compression compression_of(const image::Descriptor& layer) {
  return image::layer_compression(layer.media_type).value_or(Compression::Gzip);
}

LayerMaker::LayerMaker(store::Store& store, std::optional<int64_t> source_date, Layering layering,
                       LayerCallback on_layer_ready)
    : store_(store),
      source_date_(source_date),
      layering_(std::move(layering)),
      on_layer_ready_(std::move(on_layer_ready)),
      layer_store_(store) {}

LayerMaker::~LayerMaker() { layer_store_.cancel(); }

void LayerMaker::prepare(const store::SnapshotPtr& top, const Encoding& encoding) {
  background_threads_.submit([this, top, encoding] { make_early_layers(store::chain_of(top), encoding); });
}

std::vector<ExportedLayer> LayerMaker::make_layers(const Chain& chain, const Encoding& encoding) {
  // Going through the queue lets the work that prepare() has queued start first.
  return background_threads_.submit([&] { return make_all_layers(chain, encoding); }).get();
}

store::LayerFormat LayerMaker::layer_format(const Encoding& encoding) const {
  store::LayerFormat format{.codec = encoding.codec};
  if (encoding.rewrite_timestamp) format.latest_time = source_date_;
  return format;
}

// Makes the layers that are already known while the build is still running. `chain` ends at the latest step.
void LayerMaker::make_early_layers(const Chain& chain, const Encoding& encoding) {
  const size_t latest_step = chain.size() - 1;
  if (latest_step <= 1) make_base_layers(*chain.front(), encoding);

  // Package layers depend on the final file tree.
  if (layers_by_package()) return;

  // Once steps have to share layers, each further step moves the boundaries between the shared layers.
  const std::vector<StepRange> plan = plan_step_layers(chain);
  if (std::ranges::any_of(plan, &StepRange::has_several_steps)) return;

  const bool latest_step_has_layer = !plan.empty() && plan.back().last == latest_step;
  if (latest_step_has_layer) make_step_layers(chain, plan.back(), encoding);
}

std::vector<ExportedLayer> LayerMaker::make_all_layers(const Chain& chain, const Encoding& encoding) {
  std::vector<ExportedLayer> layers = make_base_layers(*chain.front(), encoding);
  // A base image that is already at the limit still gets one more layer.
  const size_t max_layers = std::max(kMaxRunnableLayers, layers.size() + 1);

  if (layers_by_package()) {
    const bool has_steps = chain.size() > 1;
    if (has_steps) append_layers(layers, make_package_layers(chain, encoding));
  } else {
    for (const StepRange& steps : plan_step_layers(chain)) {
      append_layers(layers, make_step_layers(chain, steps, encoding));
    }
  }

  // Both ways of layering respect the limit, so only splitting by size can produce too many layers.
  if (layers.size() > max_layers) {
    throw Error(
        Fault::Input,
        fmt::format("with layers of at most {}, the image has {} layers, but runtimes accept about {}",
                    format_size(layering_.max_layer_size), layers.size(), kMaxRunnableLayers))
        .remedy("raise --max-layer-size");
  }
  return layers;
}

std::vector<ExportedLayer> LayerMaker::make_base_layers(const store::Snapshot& base,
                                                        const Encoding& encoding) {
  if (!base.image()) return {};
  const image::Image& base_image = *base.image();
  std::vector<store::Layer> layers(base_image.layers.size());

  // Copying a layer uses a single thread, so the copies run in parallel.
  parallel_for(layers.size(), [&](size_t i) {
    if (!needs_recompression(base_image.layers[i], encoding)) layers[i] = layer_store_.copied(base_image, i);
  });

  // Recompressing a layer uses all cores, so those layers are converted one at a time.
  for (size_t i = 0; i < layers.size(); ++i) {
    Compression compression = compression_of(base_image.layers[i]);
    if (needs_recompression(base_image.layers[i], encoding)) {
      layers[i] = layer_store_.converted(base_image, i, encoding.codec);
      compression = encoding.codec.compression;
    }
    layers[i].blob.media_type = image::layer_media_type(encoding.media_types, compression);
  }

  std::vector<ExportedLayer> exported;
  exported.reserve(layers.size());
  for (store::Layer& layer : layers) exported.push_back(finish_layer(std::move(layer), base, encoding));
  return exported;
}

// Returns a single layer, unless the steps' changes exceed the size limit.
std::vector<ExportedLayer> LayerMaker::make_step_layers(const Chain& chain, StepRange steps,
                                                        const Encoding& encoding) {
  const store::Snapshot& base = *chain.front();
  const store::Snapshot& before = *chain[steps.first - 1];
  const store::Snapshot& after = *chain[steps.last];
  const store::LayerFormat format = layer_format(encoding);

  Once<image::NodePtr> files;
  const auto compute_files = [&] {
    const image::NodePtr diff = diff_of_steps(store_, before, after);
    return files_of_step_layer(store_, {base, before, after, diff}, format.latest_time);
  };
  const auto begin_key = [&](std::string_view purpose) {
    KeyHasher key_hasher(purpose);
    key_hasher.add("before", before.id()).add("after", after.id());
    if (format.latest_time) key_hasher.add("latest time", std::to_string(*format.latest_time));
    return key_hasher;
  };

  // Most layers are just the stored diff of one step, and need no list of parts.
  const auto is_stored_diff = [&] {
    const image::NodePtr& diff = files.get(compute_files);
    return diff == store_.diffs().load(after.step().diff) &&
           fits_in_layer(image::tar_size_of(*diff), layering_.max_layer_size);
  };
  std::vector<ExportedLayer> layers;
  if (!steps.has_several_steps() && cached_answer(begin_key("plain step layer 1"), is_stored_diff)) {
    layers = {finish_layer(layer_store_.of_diff(after.step().diff, format), base, encoding)};
  } else {
    const auto compute_parts = [&] { return std::vector<DiffPart>{{.diff = files.get(compute_files)}}; };
    layers = make_split_layers(begin_key("step layers 1"), compute_parts, base, encoding);
  }
  for (ExportedLayer& layer : layers) layer.origin.step = steps.last;
  return layers;
}

// Keeps the answer to a question about a layer in the store's database, so that a rebuild loads no diff.
bool LayerMaker::cached_answer(KeyHasher key_hasher, const std::function<bool()>& compute_answer) {
  const Digest cache_key = key_hasher.add("largest", layering_.max_layer_size).finish();
  if (const auto record = store_.index().get(store::RecordKind::Shortcut, cache_key.bytes())) {
    return Decoder(*record).boolean();
  }
  const bool answer = compute_answer();
  store_.index().put(store::RecordKind::Shortcut, cache_key.bytes(), Encoder().boolean(answer).bytes());
  return answer;
}

std::vector<ExportedLayer> LayerMaker::make_package_layers(const Chain& chain, const Encoding& encoding) {
  const store::Snapshot& base = *chain.front();
  const store::Snapshot& top = *chain.back();

  // SOURCE_DATE_EPOCH is an upper bound for mtimes, so it applies only if it is the earlier time.
  int64_t mtime = kPackageFileMtime;
  const std::optional<int64_t> latest_mtime = layer_format(encoding).latest_time;
  if (latest_mtime) mtime = std::min(mtime, *latest_mtime);

  const auto compute_package_parts = [&] {
    const image::NodePtr final_tree = top.tree(store_);
    const image::NodePtr base_tree = without_moved_links(base.tree(store_), final_tree);
    const PackageOwnerLookup owner_of = layering_.read_package_owners(final_tree);
    const image::NodePtr dated_tree = with_fixed_mtimes(base_tree, final_tree, mtime, store_.contents());
    const image::NodePtr diff = image::diff_trees(base_tree, dated_tree);
    return split_by_package(diff, owner_of, available_layer_count(base, kMaxLayersByPackage));
  };

  KeyHasher key_hasher("packages 2");
  key_hasher.add("files", top.id()).add("time", mtime);
  return make_split_layers(std::move(key_hasher), compute_package_parts, base, encoding);
}

// Makes a layer from each part (a named diff) that `compute_parts` returns, after splitting oversized parts.
//
// Computing the parts requires loading whole file trees, so the list of parts is cached
// in the store's database.
// `key_hasher` must cover everything that `compute_parts` depends on.
// If the list and all its layers are cached, `compute_parts` is never called.
std::vector<ExportedLayer> LayerMaker::make_split_layers(KeyHasher key_hasher,
                                                         const ComputeParts& compute_parts,
                                                         const store::Snapshot& base,
                                                         const Encoding& encoding) {
  const Digest cache_key = key_hasher.add("largest", layering_.max_layer_size).finish();
  Once<std::string> computed_list;
  const auto compute_list = [&] { return split_and_save(cache_key, compute_parts()); };

  std::optional<std::string> part_list = store_.index().get(store::RecordKind::Shortcut, cache_key.bytes());
  if (!part_list) part_list = computed_list.get(compute_list);

  std::vector<ExportedLayer> layers;
  Decoder decoder(*part_list);
  while (!decoder.is_done()) {
    const std::string_view part_name = decoder.text();
    const store::DiffRef diff = store::DiffRef::decode(decoder.text());

    // The store calls this function only if the layer is not cached. The cached list does not protect the
    // parts' diffs from garbage collection, so the diffs are computed and saved again.
    const auto ensure_diff_is_saved = [&] {
      computed_list.get(compute_list);
      return diff;
    };
    store::Layer layer =
        layer_store_.of_diff(diff.encoded_digest, ensure_diff_is_saved, layer_format(encoding));

    layers.push_back(finish_layer(std::move(layer), base, encoding));
    layers.back().origin.description = trim(part_name);
  }
  return layers;
}

// Splits the parts that exceed the size limit, and saves each resulting diff in the store.
// Returns the encoded list of parts, which holds a name and a DiffRef for each part, and caches that list.
std::string LayerMaker::split_and_save(const Digest& cache_key, const std::vector<DiffPart>& parts) {
  Encoder part_list;
  for (const DiffPart& unsplit_part : parts) {
    for (const DiffPart& part : split_by_size(unsplit_part, layering_.max_layer_size)) {
      const store::DiffRef saved_diff = store_.diffs().save(part.diff);
      part_list.text(part.name).text(saved_diff.encode());
    }
  }
  store_.index().put(store::RecordKind::Shortcut, cache_key.bytes(), part_list.bytes());
  return part_list.bytes();
}

// Gives a new layer its media type, and reports the layer to the callback.
ExportedLayer LayerMaker::finish_layer(store::Layer layer, const store::Snapshot& base,
                                       const Encoding& encoding) const {
  if (layer.blob.media_type.empty()) {
    layer.blob.media_type = image::layer_media_type(encoding.media_types, encoding.codec.compression);
  }
  on_layer_ready_(layer.blob, encoding, base);
  return {.stored = std::move(layer)};
}

}  // namespace slipway::exporter
