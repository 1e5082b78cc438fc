#pragma once

// Turns the result of a build into layers and an image, and writes the outputs that the user asked for.
//
// A build's result is a chain of snapshots (states of the file system): the base image, and one snapshot for
// each step above the base. The store is Slipway's local directory of images and cached steps.
// The Exporter is used in three phases:
//   1. prepare() is called after each step. It compresses and uploads layers while later steps run.
//   2. finish() creates the config and the manifest, and writes to the store and to files.
//   3. push() completes the pushes to registries. The caller can audit and test the image before this phase.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "exporter/attestation.hpp"
#include "exporter/layer_maker.hpp"
#include "exporter/output.hpp"
#include "exporter/pusher.hpp"
#include "image/image.hpp"
#include "image/index.hpp"
#include "image/reference.hpp"
#include "store/snapshot.hpp"

namespace slipway::exporter {

struct Options {
  // If there are no outputs, the image is written only to the store.
  std::vector<Output> outputs;
  // The names given with -t, as parsed by image::parse_tag(). These names are always set in the store.
  std::vector<image::Reference> tags;
  // The annotations of --annotation, for every image output.
  std::vector<Annotation> annotations;
  // In seconds since 1970.
  std::optional<int64_t> source_date_epoch;
  Layering layering;
  // Required if any output pushes.
  registry::Registries* registries = nullptr;
  // If true, each layer is uploaded as soon as it exists. If false, nothing is uploaded before push().
  bool uploads_early = true;
};

struct Result {
  // The image of the first image output, which is also in the store. Unset if no output is an image.
  std::optional<image::Image> image;
  // The index that lists `image`, if that output has an index.
  std::optional<image::Index> index;
  // The names from Options::tags and from all outputs, without duplicates.
  std::vector<image::Reference> names;

  // What the names point at: the index, or else the manifest. Requires `image`.
  const image::Descriptor& root() const { return index ? index->descriptor : image->manifest; }
};

class Exporter {
 public:
  // Validates the outputs, so that a bad path or a missing push permission fails before any step runs.
  Exporter(store::Store& store, Options options);
  // Cancels the background work that prepare() started.
  ~Exporter();

  // Replaces Options::source_date_epoch, which a Dockerfile may set too. Call before prepare() and finish().
  void set_source_date_epoch(int64_t seconds);
  std::optional<int64_t> source_date_epoch() const { return options_.source_date_epoch; }

  // Starts to compress and upload the layers of a snapshot that will be part of the result's chain.
  // Returns as soon as the snapshot's file content is in the local store. Thread-safe.
  void prepare(const store::SnapshotPtr& snapshot);

  // Writes every output, for the chain of snapshots that ends at `top`.
  //
  // `config.history` must start with the base image's entries. history_of_step[i] is the position in that
  // history of the i-th step above the base. The exporter sets the diff ids, the times and `empty_layer`.
  // Each image output gets an attestation for each of the `predicates`.
  Result finish(const store::SnapshotPtr& top, const image::Config& config,
                const std::vector<size_t>& history_of_step, const std::vector<Predicate>& predicates = {});

  // Writes every output, for an existing image. The config is not changed. The manifest's digest is preserved
  // too, unless an output asks for other layers, media types or annotations.
  Result finish(const image::Image& image);
  // Writes every output, for an existing index. An output that holds only files gets those of `image`, which
  // is one of the index's images.
  Result finish(const image::Image& image, const image::Index& index);

  // Whether any output is an image, and so can have attestations.
  bool writes_image() const { return !encodings_.empty(); }
  // Whether any output pushes to a registry.
  bool pushes() const;
  // Whether layers may reach a registry before push() is called.
  bool uploads_early() const { return options_.uploads_early && pushes(); }

  // Pushes the images of the outputs that push. Call finish() first.
  // The images are already in the store, so a failed push loses no work.
  void push(const PushLog& log);

 private:
  // What an image output holds.
  struct Product {
    image::Image image;
    std::optional<image::Index> index;  // if set, the names point at the index

    const image::Descriptor& root() const { return index ? index->descriptor : image.manifest; }
  };

  // A push that finish() has queued for push().
  struct PendingPush {
    Product product;
    image::Reference name;
    registry::Security security;
  };

  // Each output gets its own image, because outputs can differ in compression and annotations.
  using ProductFactory = std::function<Product(const Output&)>;

  std::unique_ptr<LayerMaker> make_layer_maker();
  void check_push_output(const Output& output) const;
  std::vector<image::Reference> names_of(const Output& output) const;
  std::shared_ptr<image::BlobSource> blob_source_for(const store::Snapshot& snapshot) const;
  void start_early_uploads(const image::Descriptor& blob, const Encoding& encoding,
                           const store::Snapshot& base);

  Result write_outputs(const store::SnapshotPtr& top, const image::Config& config,
                       const ProductFactory& product_for_output);
  void save_in_store(const Output& output, Product& product);
  void write_image_output(const Output& output, const Product& product);
  void write_files_output(const Output& output, const store::Snapshot& top, const image::Config& config);

  store::Store& store_;
  Options options_;
  // SOURCE_DATE_EPOCH, in nanoseconds.
  std::optional<int64_t> source_date_;
  // The distinct encodings (compression, media types and mtime policy) of the image outputs.
  std::vector<Encoding> encodings_;
  // The layer maker's threads start uploads, so uploads_ is declared first and outlives layer_maker_.
  std::optional<Uploads> uploads_;
  std::unique_ptr<LayerMaker> layer_maker_;
  std::vector<PendingPush> pending_pushes_;
};

}  // namespace slipway::exporter
