#pragma once

// Makes the compressed layers of an image, either from the "diff" of a step (the tree of files that the step
// changed) or from the layers of a base image.

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string_view>

#include "base/once.hpp"
#include "base/parallel.hpp"
#include "store/diffs.hpp"
#include "store/layer_pipeline.hpp"
#include "store/piece_exchange.hpp"

namespace slipway::store {

struct LayerFormat {
  image::Codec codec;
  // If set, later file times are clamped to this time, in nanoseconds since 1970.
  std::optional<int64_t> latest_time;
};

// Layers are cached in the store, Slipway's local data directory. A second request for a layer loads no diff
// and reads no file content.
// Thread-safe. Layers that are made at the same time share the work on their common files.
class Layers {
 public:
  explicit Layers(Store& store, unsigned threads = usable_cores());

  Layer of_diff(const DiffRef& diff, const LayerFormat& format);
  // For a diff that is costly to compute. `diff_key` must identify the diff.
  // `compute_diff` is called only if the layer is not cached.
  Layer of_diff(const Digest& diff_key, const std::function<DiffRef()>& compute_diff,
                const LayerFormat& format);

  // Recompresses the layer at `index` of an image with another codec.
  Layer converted(const image::Image& image, size_t index, const image::Codec& codec);
  // Returns the layer at `index` of an image unchanged. The blob is verified and copied into the store,
  // unless the blob can be fetched from a registry later.
  Layer copied(const image::Image& image, size_t index);

  // Makes running and later calls throw Fault::Interrupted. Any thread may call this function.
  void cancel() { cancelled_ = true; }

 private:
  Layer find_or_make(const Digest& cache_key, const std::function<Layer()>& make_layer);
  Layer compress_diff(const DiffRef& diff, const LayerFormat& format);
  Layer recompress(const image::Image& image, size_t index, const image::Codec& codec);
  void throw_if_cancelled() const;

  Store& store_;
  unsigned threads_;
  std::atomic<bool> cancelled_ = false;
  PieceExchange exchange_;
  PerKey<Digest, std::mutex> mutex_of_layer_;  // by cache key
};

// Parses the value of a record of the kind Layer. Returns nullopt if the value is malformed.
std::optional<Layer> parse_layer_record(std::string_view value);

// Returns `tree` with every mtime after `latest` set to `latest`.
// Returns the same pointer if no mtime changes, or if `latest` is nullopt.
image::NodePtr clamp_times(const image::NodePtr& tree, std::optional<int64_t> latest);

}  // namespace slipway::store
