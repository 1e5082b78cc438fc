#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "exporter/layer_maker.hpp"
#include "exporter/output.hpp"
#include "exporter/pusher.hpp"
#include "image/image.hpp"
#include "image/reference.hpp"
#include "store/snapshot.hpp"

namespace slipway::exporter {

struct Options {
  std::vector<Output> outputs;               // none: the image goes into the store
  std::vector<image::Reference> tags;        // from image::parse_tag; always set in the store
  std::optional<int64_t> source_date_epoch;  // seconds since 1970
  Layering layering;
  registry::Registries* registries = nullptr;  // needed if an output pushes
  bool sends_ahead = true;                     // uploads each layer as soon as it exists
};

struct Result {
  std::optional<image::Image> image;  // of the first output that is an image; it is in the store
  std::vector<image::Reference> names;
};

// Turns a build's result into layers, and those into outputs.
class Exporter {
 public:
  // Refuses outputs that cannot work, so that no build time is spent on them.
  Exporter(store::Store& store, Options options);
  // Cancels what `prepare` started.
  ~Exporter();

  // Starts on the layers of a snapshot that will be in the result's chain, and on their upload. Returns as
  // soon as its files are in the store. Safe across threads.
  void prepare(const store::SnapshotPtr& snapshot);

  // Writes every output. `config.history` starts with the base image's entries, and history_of_step[i] is the
  // entry of the i-th step above the bottom of the chain. Diff ids, times and empty_layer are set here.
  Result finish(const store::SnapshotPtr& top, const image::Config& config,
                const std::vector<size_t>& history_of_step);
  // The same for an image that exists. Its config stays, and so does its digest unless it must be converted
  // or annotated.
  Result finish(const image::Image& image);

  bool sends_ahead() const { return options_.sends_ahead && pushes(); }
  // After `finish`, sends the outputs that push. Whatever fails here, their images are in the store.
  bool pushes() const;
  void push(const PushLog& log);

 private:
  struct Push {
    image::Image image;
    image::Reference name;
    registry::Security security;
  };
  using MakeImage = std::function<image::Image(const Output&)>;

  Result write_outputs(const store::SnapshotPtr& top, const image::Config& config,
                       const MakeImage& make_image);
  std::vector<image::Reference> names_of(const Output& output) const;
  std::shared_ptr<image::BlobSource> blobs_for(const store::Snapshot& top) const;
  void send_ahead(const image::Descriptor& blob, const Encoding& encoding, const store::Snapshot& bottom);
  void check_pushes(const Output& output) const;
  void write_image(const Output& output, const image::Image& image);
  void write_files(const Output& output, const store::Snapshot& top, const image::Config& config);

  store::Store& store_;
  Options options_;
  std::optional<int64_t> fixed_time_;  // SOURCE_DATE_EPOCH, in nanoseconds
  std::vector<Encoding> encodings_;    // of the outputs that are images, once each
  std::optional<Uploads> uploads_;
  std::unique_ptr<LayerMaker> layers_;
  std::vector<Push> pushes_;
};

}  // namespace slipway::exporter
