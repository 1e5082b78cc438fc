// Writes each output (-o) of a finished build: to the store (Slipway's local directory of images and cached
// steps), to files or to a registry. The build's result arrives as a chain of snapshots, which are the states
// of the file system in the base image and after each step.

#include "exporter/exporter.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "exporter/destination.hpp"
#include "exporter/fixed_mtimes.hpp"
#include "exporter/layout_writer.hpp"
#include "exporter/output_index.hpp"
#include "exporter/squashfs.hpp"
#include "image/documents.hpp"
#include "store/images.hpp"
#include "store/materialize.hpp"
#include "store/remote_blobs.hpp"
#include "store/store.hpp"

namespace slipway::exporter {
namespace {

template <class Item>
void append_unique(std::vector<Item>& items, const std::vector<Item>& new_items) {
  for (const Item& item : new_items) {
    if (std::ranges::find(items, item) == items.end()) items.push_back(item);
  }
}

std::optional<int64_t> source_date_in_nanoseconds(std::optional<int64_t> seconds) {
  if (!seconds) return std::nullopt;

  constexpr int64_t kMaxSeconds = std::numeric_limits<int64_t>::max() / kNanosecondsPerSecond;
  if (*seconds < 0 || *seconds > kMaxSeconds) {
    throw Error(Fault::Input, "SOURCE_DATE_EPOCH is out of range: " + std::to_string(*seconds))
        .remedy("give seconds since 1970, as git log -1 --format=%ct prints them");
  }
  return *seconds * kNanosecondsPerSecond;
}

registry::Security security_of(const Output& output) {
  return output.insecure ? registry::Security::Insecure : registry::Security::Verified;
}

std::vector<image::Descriptor> descriptors_of(const std::vector<ExportedLayer>& layers) {
  std::vector<image::Descriptor> descriptors;
  descriptors.reserve(layers.size());
  for (const ExportedLayer& layer : layers) descriptors.push_back(layer.stored.blob);
  return descriptors;
}

bool has_same_layers_and_type(const image::Image& left, const image::Image& right) {
  const auto same_digest = [](const image::Descriptor& left_layer, const image::Descriptor& right_layer) {
    return left_layer.digest == right_layer.digest;
  };
  return left.manifest.media_type == right.manifest.media_type &&
         std::ranges::equal(left.layers, right.layers, same_digest);
}

// Tells the user that a failed push can be repeated without a new build.
Error with_retry_hint(const Error& error, const image::Reference& name) {
  std::string remedy = error.remedy();
  if (!remedy.empty()) remedy += "; ";
  remedy += "the image is in the store for slipway push " + name.familiar();
  return Error(error).remedy(remedy);
}

}  // namespace

Exporter::Exporter(store::Store& store, Options options)
    : store_(store),
      options_(std::move(options)),
      source_date_(source_date_in_nanoseconds(options_.source_date_epoch)),
      layer_maker_(make_layer_maker()) {
  std::vector<Output>& outputs = options_.outputs;
  check_destinations(outputs);

  // The default output is an image in the store. Tags need that output too, if no other output is an image.
  const bool tags_lack_image = !options_.tags.empty() && std::ranges::none_of(outputs, &Output::is_image);
  if (outputs.empty() || tags_lack_image) outputs.push_back({.type = OutputType::Image});

  for (Output& output : outputs) {
    if (output.is_image()) add_annotations(output, options_.annotations);
    if (output.is_image()) append_unique(encodings_, {output.encoding});
    if (output.push) check_push_output(output);
    if (output.type == OutputType::Squashfs) require_mksquashfs();
  }
  if (pushes()) uploads_.emplace(store_, *options_.registries);
}

Exporter::~Exporter() = default;

std::unique_ptr<LayerMaker> Exporter::make_layer_maker() {
  return std::make_unique<LayerMaker>(store_, source_date_, options_.layering,
                                      std::bind_front(&Exporter::start_early_uploads, this));
}

void Exporter::set_source_date_epoch(int64_t seconds) {
  options_.source_date_epoch = seconds;
  source_date_ = source_date_in_nanoseconds(seconds);
  layer_maker_ = make_layer_maker();
}

void Exporter::check_push_output(const Output& output) const {
  const std::vector<image::Reference> names = names_of(output);
  if (names.empty()) {
    throw Error(Fault::Input, "a push needs a name")
        .remedy("add -t REGISTRY/NAME:TAG, or name=REGISTRY/NAME:TAG to the output");
  }

  // push-by-digest forbids a tag. A name without a tag is parsed as NAME:latest, so "latest" must pass.
  for (const image::Reference& name : names) {
    if (output.by_digest && name.tag() != "latest") {
      throw Error(Fault::Input, "push-by-digest sets no tag, but " + name.familiar() + " has a tag")
          .remedy("leave the tag out");
    }
  }

  for (const image::Reference& name : names) check_push(*options_.registries, name, security_of(output));
}

// The output's own names, followed by the names given with -t.
std::vector<image::Reference> Exporter::names_of(const Output& output) const {
  std::vector<image::Reference> names;
  append_unique(names, output.names);
  append_unique(names, options_.tags);
  return names;
}

// The base image's layers may never have been downloaded. The base's BlobSource then serves those layers from
// their registry on demand, and serves all other blobs from the store.
std::shared_ptr<image::BlobSource> Exporter::blob_source_for(const store::Snapshot& snapshot) const {
  const std::shared_ptr<const image::Image>& base = snapshot.image();
  const bool base_is_remote = base && dynamic_cast<const store::RemoteBlobs*>(base->blobs.get()) != nullptr;
  if (base_is_remote) return base->blobs;
  return store_.blob_source();
}

void Exporter::prepare(const store::SnapshotPtr& snapshot) {
  // A step that came from a shared cache (a build cache for several machines) may lack its file content in
  // the local store. gather() downloads that content for the step's diff, the files that the step changed.
  const auto needs_content = [](const Output& output) { return output.type != OutputType::CacheOnly; };
  if (store_.contents().has_supplier() && std::ranges::any_of(options_.outputs, needs_content)) {
    const image::NodePtr diff = store_.diffs().load(snapshot->step().diff);
    store_.contents().gather(*diff);
  }

  for (const Encoding& encoding : encodings_) layer_maker_->prepare(snapshot, encoding);
}

// The layer maker calls this function for each finished layer.
void Exporter::start_early_uploads(const image::Descriptor& blob, const Encoding& encoding,
                                   const store::Snapshot& base) {
  if (!options_.uploads_early) return;

  for (const Output& output : options_.outputs) {
    if (!output.push || output.encoding != encoding) continue;

    // One upload for each registry is enough. The registry's other repositories can mount the blob later.
    std::set<std::string> registries;
    for (const image::Reference& name : names_of(output)) {
      if (registries.contains(name.registry())) continue;
      registries.insert(name.registry());
      uploads_->start(blob, blob_source_for(base), name, security_of(output));
    }
  }
}

Result Exporter::finish(const store::SnapshotPtr& top, const image::Config& config,
                        const std::vector<size_t>& history_of_step,
                        const std::vector<Predicate>& predicates) {
  const std::vector<store::SnapshotPtr> chain = store::chain_of(top);

  const auto product_for_output = [&](const Output& output) {
    const std::vector<ExportedLayer> layers = layer_maker_->make_layers(chain, output.encoding);

    image::Config final_config = config;
    final_config.diff_ids.clear();
    for (const ExportedLayer& layer : layers) final_config.diff_ids.push_back(layer.stored.diff_id);

    std::vector<LayerOrigin> new_layers;
    for (size_t i = base_layer_count(*top); i < layers.size(); ++i) new_layers.push_back(layers[i].origin);
    complete_history(final_config, chain, history_of_step, new_layers, source_date_);

    image::Image image =
        image::make_image(final_config.to_json(), descriptors_of(layers), output.encoding.media_types,
                          annotations_at(output.annotations, AnnotationLevel::Manifest, config.platform));
    image.blobs = blob_source_for(*top);
    const std::optional<image::Image> attestations =
        make_attestation_manifest(store_, output, image, names_of(output), predicates);
    return Product{.image = image, .index = index_for_image(output, image, attestations)};
  };
  return write_outputs(top, config, product_for_output);
}

Result Exporter::finish(const image::Image& image) {
  const store::SnapshotPtr top = store::Snapshot::of_image(std::make_shared<image::Image>(image));
  const image::Annotations original_annotations = image::Document::parse(image.manifest_json).annotations;

  const auto product_for_output = [&](const Output& output) {
    // insert() does not overwrite, so the output's annotations take precedence.
    image::Annotations annotations =
        annotations_at(output.annotations, AnnotationLevel::Manifest, image.config.platform);
    annotations.insert(original_annotations.begin(), original_annotations.end());

    const std::vector<ExportedLayer> layers = layer_maker_->make_layers({top}, output.encoding);
    image::Image converted = image::make_image(image.config_json, descriptors_of(layers),
                                               output.encoding.media_types, annotations);

    // An equivalent manifest may differ in its JSON formatting. The original is used to preserve the digest.
    const bool is_equivalent =
        annotations == original_annotations && has_same_layers_and_type(converted, image);
    if (is_equivalent) converted = image;
    converted.blobs = blob_source_for(*top);
    return Product{.image = converted, .index = index_for_image(output, converted, std::nullopt)};
  };
  return write_outputs(top, image.config, product_for_output);
}

Result Exporter::finish(const image::Image& image, const image::Index& index) {
  const store::SnapshotPtr top = store::Snapshot::of_image(std::make_shared<image::Image>(image));
  const auto product_for_output = [&](const Output& output) {
    return Product{.image = image, .index = index_for_output(output, index)};
  };
  return write_outputs(top, image.config, product_for_output);
}

Result Exporter::write_outputs(const store::SnapshotPtr& top, const image::Config& config,
                               const ProductFactory& product_for_output) {
  Result result;
  append_unique(result.names, options_.tags);

  for (const Output& output : options_.outputs) {
    if (output.type == OutputType::CacheOnly) continue;
    if (!output.is_image()) {
      write_files_output(output, *top, config);
      continue;
    }

    Product product = product_for_output(output);
    save_in_store(output, product);

    // In the store, the tags name the image of the first image output.
    if (!result.image) {
      result.image = product.image;
      result.index = product.index;
      for (const image::Reference& tag : options_.tags) store_.tags().set(tag, product.root());
    }
    write_image_output(output, product);
    append_unique(result.names, output.names);
  }
  return result;
}

void Exporter::save_in_store(const Output& output, Product& product) {
  const auto save = [&](image::Image& image) {
    // A layout must contain every layer. For other outputs, the base's layers can stay in their registry.
    if (output.is_layout()) image = store::copy_into(store_, image);
    store::copy_manifest_and_config(store_, image);
  };

  save(product.image);
  if (!product.index) return;
  for (image::Image& listed : product.index->manifests) save(listed);
  store_.blobs().put(product.index->json);
}

// Writes a layout, or else names the image in the store and queues the image's pushes.
void Exporter::write_image_output(const Output& output, const Product& product) {
  if (output.is_layout()) {
    write_layout(output, product.image, product.index, names_of(output));
    return;
  }

  const std::vector<image::Reference> names = output.push ? names_of(output) : output.names;
  for (image::Reference name : names) {
    if (output.by_digest) {
      name = image::Reference::parse(name.unversioned() + "@" + product.root().digest.str());
    }
    store_.tags().set(name, product.root());
    if (output.push) {
      pending_pushes_.push_back({.product = product, .name = name, .security = security_of(output)});
    }
  }
}

// Writes the final root file system, without layers, to a directory, a tar archive or a SquashFS image.
void Exporter::write_files_output(const Output& output, const store::Snapshot& top,
                                  const image::Config& config) {
  TimeRange times;
  if (output.type == OutputType::Squashfs) times = kSquashfsTimes;
  if (output.encoding.rewrite_timestamp && source_date_) times.latest = std::min(times.latest, *source_date_);
  const image::NodePtr tree = with_clamped_mtimes(top.tree(store_), times, store_.contents());

  if (output.type == OutputType::Squashfs) {
    write_squashfs(output, tree, config, store_.contents(), source_date_);
  } else if (output.type == OutputType::Local) {
    fs::create_directories(output.dest);
    store::write_tree(tree, output.dest, store_.contents());
  } else {
    write_archive_to(output.dest, [&](Writer& out) {
      image::write_tar(tree, image::TarStream::Kind::Files, store_.contents(), out);
    });
  }
}

bool Exporter::pushes() const { return std::ranges::any_of(options_.outputs, &Output::push); }

void Exporter::push(const PushLog& log) {
  const std::vector<PendingPush> queue = std::exchange(pending_pushes_, {});
  for (const PendingPush& pending : queue) {
    const auto push_root = [&](const auto& image_or_index) {
      exporter::push(store_, *options_.registries, *uploads_, image_or_index, pending.name, pending.security,
                     log);
    };
    try {
      if (pending.product.index) {
        push_root(*pending.product.index);
      } else {
        push_root(pending.product.image);
      }
    } catch (const Error& error) {
      if (error.fault() == Fault::Interrupted) throw;
      throw with_retry_hint(error, pending.name);
    }
  }
}

}  // namespace slipway::exporter
