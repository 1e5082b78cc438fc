// Makes the compressed layers of an image, either from a "diff" (the tree of files that a step changed) or by
// copying or recompressing a layer of another image. The layers are cached in the store, Slipway's local data
// directory, so that a later export compresses nothing again.

#include "store/layers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "image/manifest.hpp"
#include "store/cancellable_blob_source.hpp"
#include "store/remote_blobs.hpp"
#include "store/store.hpp"

namespace slipway::store {
namespace {

// Part of every layer's cache key. Change the number whenever the same diff would give other bytes.
constexpr std::string_view kLayerKeyVersion = "layer 1";
// Hashing is sequential, so more threads would only wait for it. Each thread also buffers two chunks of
// the tar archive.
constexpr unsigned kMostCompressionThreads = 32;

// A layer's record is the text "BLOB_DIGEST BLOB_SIZE DIFF_ID".
std::string format_layer_record(const Layer& layer) {
  return fmt::format("{} {} {}", layer.blob.digest.str(), layer.blob.size, layer.diff_id.str());
}

}  // namespace

std::optional<Layer> parse_layer_record(std::string_view value) {
  const std::vector<std::string> fields = split(value, ' ');
  if (fields.size() != 3) return std::nullopt;

  const std::optional<Digest> blob_digest = Digest::try_parse(fields[0]);
  const std::optional<uint64_t> blob_size = parse_number<uint64_t>(fields[1]);
  const std::optional<Digest> diff_id = Digest::try_parse(fields[2]);
  if (!blob_digest || !blob_size || !diff_id) return std::nullopt;
  return Layer{.blob = {.digest = *blob_digest, .size = *blob_size}, .diff_id = *diff_id};
}

Layers::Layers(Store& store, unsigned threads)
    : store_(store), threads_(std::min(threads, kMostCompressionThreads)) {}

Layer Layers::of_diff(const DiffRef& diff, const LayerFormat& format) {
  const auto get_diff = [&] { return diff; };
  return of_diff(diff.encoded_digest, get_diff, format);
}

Layer Layers::of_diff(const Digest& diff_key, const std::function<DiffRef()>& compute_diff,
                      const LayerFormat& format) {
  KeyHasher key(kLayerKeyVersion);
  key.add("diff", diff_key);
  key.add("codec", format.codec.str());
  if (format.latest_time) key.add("latest time", std::to_string(*format.latest_time));

  return find_or_make(key.finish(), [&] { return compress_diff(compute_diff(), format); });
}

Layer Layers::converted(const image::Image& image, size_t index, const image::Codec& codec) {
  KeyHasher key(kLayerKeyVersion);
  key.add("diff id", image.config.diff_ids[index]);
  key.add("codec", codec.str());

  return find_or_make(key.finish(), [&] { return recompress(image, index, codec); });
}

Layer Layers::copied(const image::Image& image, size_t index) {
  const image::Descriptor& blob = image.layers[index];
  if (!can_fetch_later(store_, image, blob)) {
    CancellableBlobSource source(*image.blobs, [this] { throw_if_cancelled(); });
    store_.blobs().copy_from(source, blob);
  }
  return {.blob = blob, .diff_id = image.config.diff_ids[index]};
}

Layer Layers::find_or_make(const Digest& cache_key, const std::function<Layer()>& make_layer) {
  const std::lock_guard lock(mutex_of_layer_[cache_key]);
  const std::string record = store_.index().get(RecordKind::Layer, cache_key.bytes()).value_or("");
  const std::optional<Layer> cached = parse_layer_record(record);
  if (cached && store_.blobs().has(cached->blob)) return *cached;

  Layer layer = make_layer();
  store_.index().put(RecordKind::Layer, cache_key.bytes(), format_layer_record(layer));
  return layer;
}

Layer Layers::compress_diff(const DiffRef& diff, const LayerFormat& format) {
  const image::NodePtr tree = store_.diffs().load(diff);
  const image::NodePtr clamped_tree = clamp_times(tree, format.latest_time);

  image::TarStream tar(clamped_tree, image::TarStream::Kind::Layer);
  const auto next_chunk = [&](image::TarChunk& chunk) {
    throw_if_cancelled();
    return tar.next(chunk);
  };
  Layer layer = compress_layer(store_, {next_chunk, clamped_tree}, format.codec, threads_, exchange_);

  // Unless times were clamped, unpacking the layer would give `diff` again. With that fact on record, running
  // the image or building on the image needs no unpacking.
  const bool unpacks_to_diff = clamped_tree == tree;
  if (unpacks_to_diff && !store_.index().has(RecordKind::Unpacked, layer.diff_id.bytes())) {
    store_.index().put(RecordKind::Unpacked, layer.diff_id.bytes(), diff.encode());
  }
  return layer;
}

Layer Layers::recompress(const image::Image& image, size_t index, const image::Codec& codec) {
  const image::Descriptor& blob = image.layers[index];
  image::BlobSource& source = store_.blobs().has(blob) ? store_.blobs() : *image.blobs;
  const std::unique_ptr<Reader> compressed = image::open_verified(source, blob);
  const std::unique_ptr<Reader> tar = image::decompress(*compressed);

  // The archive is not parsed. Each chunk carries the archive's raw bytes in its `headers`.
  bool is_first_chunk = true;
  const auto next_chunk = [&](image::TarChunk& chunk) {
    throw_if_cancelled();
    chunk.headers.resize(image::TarStream::kPieceSize);
    chunk.headers.resize(tar->fill(chunk.headers));

    // Even an archive of zero bytes needs a chunk, since a gzip file must have at least one member.
    const bool has_chunk = is_first_chunk || !chunk.headers.empty();
    is_first_chunk = false;
    return has_chunk;
  };
  Layer layer = compress_layer(store_, {next_chunk}, codec, threads_, exchange_);

  if (layer.diff_id != image.config.diff_ids[index]) {
    throw Error(Fault::Input, "the layer " + blob.digest.str() + " does not match its diff id")
        .remedy("the image is damaged; get a new copy of the image");
  }
  return layer;
}

void Layers::throw_if_cancelled() const {
  if (cancelled_) throw Error(Fault::Interrupted, "the export was cancelled");
}

image::NodePtr clamp_times(const image::NodePtr& tree, std::optional<int64_t> latest) {
  if (!latest) return tree;

  // Nodes are immutable and shared, so the node is copied at its first change.
  std::shared_ptr<image::Node> modified;
  const auto copy_on_write = [&]() -> image::Node& {
    if (!modified) modified = std::make_shared<image::Node>(*tree);
    return *modified;
  };

  if (tree->info.mtime > *latest) copy_on_write().info.mtime = *latest;
  for (const auto& [name, child] : tree->children) {
    const image::NodePtr clamped_child = clamp_times(child, latest);
    if (clamped_child != child) copy_on_write().children[name] = clamped_child;
  }

  if (!modified) return tree;
  return modified;
}

}  // namespace slipway::store
