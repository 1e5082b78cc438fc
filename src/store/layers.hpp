#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>

#include "base/parallel.hpp"
#include "store/diffs.hpp"
#include "store/layer_pipeline.hpp"

namespace slipway::store {

struct LayerFormat {
  image::Codec codec;
  std::optional<int64_t> latest_time;  // in nanoseconds; later times of files become this one
};

// Makes layers in the store, and remembers them: asking again reads neither a manifest nor a file.
class Layers {
 public:
  explicit Layers(Store& store, unsigned threads = usable_cores());

  Layer of_diff(const DiffRef& diff, const LayerFormat& format);
  // For a diff that is costly to find, and that `name` stands for.
  Layer of_diff(const Digest& name, const std::function<DiffRef()>& find_diff, const LayerFormat& format);
  // A layer of an image, compressed anew.
  Layer converted(const image::Image& image, size_t index, const image::Codec& codec);
  // A layer of an image as it is, verified and copied into the store unless a registry has it for later.
  Layer copied(const image::Image& image, size_t index);

  // From any thread: work under way, and any later, throws.
  void cancel() { cancelled_ = true; }

 private:
  Layer remembered(const Digest& key, const std::function<Layer()>& make);
  void throw_if_cancelled() const;

  Store& store_;
  unsigned threads_;
  std::atomic<bool> cancelled_ = false;
};

// A record of the kind Layer.
std::optional<Layer> decode_layer(std::string_view record);

// `tree` with no time after `latest`: the same pointer if it had none.
image::NodePtr clamp_times(const image::NodePtr& tree, std::optional<int64_t> latest);

}  // namespace slipway::store
