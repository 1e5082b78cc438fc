#include "store/layers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "image/manifest.hpp"
#include "store/remote_blobs.hpp"
#include "store/store.hpp"
#include "store/watched_source.hpp"

namespace slipway::store {
namespace {

// Changes whenever the same diff would give other bytes.
constexpr std::string_view kLayerFormat = "layer 1";
// More would only wait for the hashes, and each holds two chunks.
constexpr unsigned kMostWorkers = 32;

}  // namespace

std::optional<Layer> decode_layer(std::string_view record) {
  const std::vector<std::string> fields = split(record, ' ');
  if (fields.size() != 3) return std::nullopt;
  const auto digest = Digest::try_parse(fields[0]);
  const auto size = parse_number<uint64_t>(fields[1]);
  const auto diff_id = Digest::try_parse(fields[2]);
  if (!digest || !size || !diff_id) return std::nullopt;
  return Layer{{.digest = *digest, .size = *size}, *diff_id};
}

Layers::Layers(Store& store, unsigned threads) : store_(store), threads_(std::min(threads, kMostWorkers)) {}

void Layers::throw_if_cancelled() const {
  if (cancelled_) throw Error(Fault::Interrupted, "the export was cancelled");
}

Layer Layers::remembered(const Digest& key, const std::function<Layer()>& make) {
  const std::optional<Layer> known =
      decode_layer(store_.index().get(RecordKind::Layer, key.bytes()).value_or(""));
  if (known && store_.blobs().has(known->blob)) return *known;
  Layer layer = make();
  store_.index().put(RecordKind::Layer, key.bytes(),
                     fmt::format("{} {} {}", layer.blob.digest.str(), layer.blob.size, layer.diff_id.str()));
  return layer;
}

Layer Layers::of_diff(const DiffRef& diff, const LayerFormat& format) {
  return of_diff(
      diff.manifest, [&] { return diff; }, format);
}

Layer Layers::of_diff(const Digest& name, const std::function<DiffRef()>& find_diff,
                      const LayerFormat& format) {
  KeyHasher key(kLayerFormat);
  key.add("diff", name).add("codec", format.codec.str());
  if (format.latest_time) key.add("latest time", std::to_string(*format.latest_time));
  return remembered(key.finish(), [&] {
    const DiffRef stored = find_diff();
    const image::NodePtr diff = store_.diffs().load(stored);
    const image::NodePtr clamped = clamp_times(diff, format.latest_time);
    image::TarStream tar(clamped, image::TarStream::Kind::Layer);
    const auto next = [&](image::TarChunk& chunk) {
      throw_if_cancelled();
      return tar.next(chunk);
    };
    Layer layer = pack_layer(store_, next, format.codec, threads_);
    // Whoever runs the image, or builds on it, then has nothing to unpack.
    if (clamped == diff && !store_.index().has(RecordKind::Unpacked, layer.diff_id.bytes())) {
      store_.index().put(RecordKind::Unpacked, layer.diff_id.bytes(), stored.encode());
    }
    return layer;
  });
}

Layer Layers::converted(const image::Image& image, size_t index, const image::Codec& codec) {
  const Digest& diff_id = image.config.diff_ids[index];
  return remembered(KeyHasher(kLayerFormat).add("diff id", diff_id).add("codec", codec.str()).finish(), [&] {
    const image::Descriptor& blob = image.layers[index];
    const auto packed = image::open_verified(store_.blobs().has(blob) ? store_.blobs() : *image.blobs, blob);
    const auto plain = image::decompress(*packed);
    const auto next = [&, first = true](image::TarChunk& chunk) mutable {
      throw_if_cancelled();
      chunk.headers.resize(image::TarStream::kPieceSize);
      chunk.headers.resize(plain->fill(chunk.headers));
      // Even no bytes need one gzip member.
      return std::exchange(first, false) || !chunk.headers.empty();
    };
    Layer layer = pack_layer(store_, next, codec, threads_);
    if (layer.diff_id != diff_id) {
      throw Error(Fault::Input, "the layer " + blob.digest.str() + " does not match its diff id")
          .remedy("the image is damaged: get a new copy of it");
    }
    return layer;
  });
}

Layer Layers::copied(const image::Image& image, size_t index) {
  WatchedSource source(*image.blobs, [this] { throw_if_cancelled(); });
  if (!can_fetch_later(store_, image, image.layers[index]))
    store_.blobs().copy_from(source, image.layers[index]);
  return {image.layers[index], image.config.diff_ids[index]};
}

image::NodePtr clamp_times(const image::NodePtr& tree, std::optional<int64_t> latest) {
  if (!latest) return tree;
  std::shared_ptr<image::Node> changed;
  const auto edit = [&]() -> image::Node& {
    if (!changed) changed = std::make_shared<image::Node>(*tree);
    return *changed;
  };
  if (tree->info.mtime > *latest) edit().info.mtime = *latest;
  for (const auto& [name, child] : tree->children) {
    if (image::NodePtr clamped = clamp_times(child, latest); clamped != child)
      edit().children[name] = clamped;
  }
  return changed ? changed : tree;
}

}  // namespace slipway::store
