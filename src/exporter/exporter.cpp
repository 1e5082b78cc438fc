#include "exporter/exporter.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "base/error.hpp"
#include "exporter/destination.hpp"
#include "exporter/layout_writer.hpp"
#include "exporter/squashfs.hpp"
#include "image/documents.hpp"
#include "store/images.hpp"
#include "store/materialize.hpp"
#include "store/remote_blobs.hpp"
#include "store/store.hpp"

namespace slipway::exporter {
namespace {

template <class Item>
void add_new(std::vector<Item>& items, const std::vector<Item>& more) {
  for (const Item& item : more) {
    if (std::ranges::find(items, item) == items.end()) items.push_back(item);
  }
}

std::optional<int64_t> in_nanoseconds(std::optional<int64_t> epoch) {
  if (!epoch) return std::nullopt;
  if (*epoch < 0 || *epoch > std::numeric_limits<int64_t>::max() / kNanosecondsPerSecond) {
    throw Error(Fault::Input, "SOURCE_DATE_EPOCH is out of range: " + std::to_string(*epoch))
        .remedy("give seconds since 1970, as git log -1 --format=%ct prints them");
  }
  return *epoch * kNanosecondsPerSecond;
}

std::vector<image::Descriptor> blobs_of(const std::vector<MadeLayer>& layers) {
  std::vector<image::Descriptor> blobs;
  blobs.reserve(layers.size());
  for (const MadeLayer& made : layers) blobs.push_back(made.layer.blob);
  return blobs;
}

registry::Security security_of(const Output& output) {
  return output.insecure ? registry::Security::Insecure : registry::Security::Verified;
}

}  // namespace

Exporter::Exporter(store::Store& store, Options options)
    : store_(store),
      options_(std::move(options)),
      fixed_time_(in_nanoseconds(options_.source_date_epoch)),
      layers_(std::make_unique<LayerMaker>(store, fixed_time_, options_.layering,
                                           [this](const auto&... made) { send_ahead(made...); })) {
  std::vector<Output>& outputs = options_.outputs;
  check_destinations(outputs);
  if (outputs.empty() || (!options_.tags.empty() && std::ranges::none_of(outputs, &Output::is_image))) {
    outputs.emplace_back();
  }
  for (const Output& output : outputs) {
    if (output.is_image()) add_new(encodings_, {output.encoding});
    if (output.push) check_pushes(output);
    if (output.type == OutputType::Squashfs) require_squashfs();
  }
  if (pushes()) uploads_.emplace(store_, *options_.registries);
}

std::vector<image::Reference> Exporter::names_of(const Output& output) const {
  std::vector<image::Reference> names;
  add_new(names, output.names);
  add_new(names, options_.tags);
  return names;
}

void Exporter::check_pushes(const Output& output) const {
  const std::vector<image::Reference> names = names_of(output);
  if (names.empty()) {
    throw Error(Fault::Input, "a push needs a name")
        .remedy("add -t REGISTRY/NAME:TAG, or name=REGISTRY/NAME:TAG to the output");
  }
  for (const image::Reference& name : names) {
    if (output.by_digest && name.tag() != "latest") {
      throw Error(Fault::Input, "push-by-digest sets no tag, but " + name.familiar() + " has one")
          .remedy("leave the tag out");
    }
  }
  for (const image::Reference& name : names) check_push(*options_.registries, name, security_of(output));
}

// Layers of the base may still be in its registry, and only a layout needs them here.
std::shared_ptr<image::BlobSource> Exporter::blobs_for(const store::Snapshot& top) const {
  const bool remote =
      top.image() && dynamic_cast<const store::RemoteBlobs*>(top.image()->blobs.get()) != nullptr;
  return remote ? top.image()->blobs : store_.blob_source();
}

void Exporter::send_ahead(const image::Descriptor& blob, const Encoding& encoding,
                          const store::Snapshot& bottom) {
  for (const Output& output : options_.outputs) {
    if (!options_.sends_ahead || !output.push || output.encoding != encoding) continue;
    // Further names in one registry can mount it from the first.
    std::set<std::string> registries;
    for (const image::Reference& name : names_of(output)) {
      if (registries.insert(name.registry()).second)
        uploads_->send(blob, blobs_for(bottom), name, security_of(output));
    }
  }
}

bool Exporter::pushes() const { return std::ranges::any_of(options_.outputs, &Output::push); }

void Exporter::push(const PushLog& log) {
  for (const Push& pending : std::exchange(pushes_, {})) {
    try {
      exporter::push(store_, *options_.registries, *uploads_, pending.image, pending.name, pending.security,
                     log);
    } catch (const Error& error) {
      if (error.fault() == Fault::Interrupted) throw;
      throw Error(error).remedy((error.remedy().empty() ? "" : error.remedy() + "; ") +
                                "the image is in the store for slipway push " + pending.name.familiar());
    }
  }
}

Exporter::~Exporter() = default;

void Exporter::prepare(const store::SnapshotPtr& snapshot) {
  const auto needs_files = [](const Output& output) { return output.type != OutputType::CacheOnly; };
  if (store_.contents().has_supplier() && std::ranges::any_of(options_.outputs, needs_files))
    store_.contents().gather(*store_.diffs().load(snapshot->step().diff));
  for (const Encoding& encoding : encodings_) layers_->prepare(snapshot, encoding);
}

Result Exporter::finish(const store::SnapshotPtr& top, const image::Config& config,
                        const std::vector<size_t>& history_of_step) {
  const std::vector<store::SnapshotPtr> chain = store::chain_of(top);
  return write_outputs(top, config, [&](const Output& output) {
    const std::vector<MadeLayer> layers = layers_->make(chain, output.encoding);
    image::Config whole = config;
    std::vector<LayerOrigin> sources;
    whole.diff_ids.clear();
    for (const MadeLayer& made : layers) {
      whole.diff_ids.push_back(made.layer.diff_id);
      if (whole.diff_ids.size() > (top->image() ? top->image()->layers.size() : 0))
        sources.push_back(made.origin);
    }
    complete_history(whole, chain, history_of_step, sources, fixed_time_);
    return image::make_image(whole.to_json(), blobs_of(layers), output.encoding.media_types,
                             output.annotations);
  });
}

Result Exporter::finish(const image::Image& image) {
  const store::SnapshotPtr top = store::Snapshot::of_image(std::make_shared<image::Image>(image));
  const image::Annotations own = image::Document::parse(image.manifest_json).annotations;
  return write_outputs(top, image.config, [&](const Output& output) {
    image::Annotations annotations = output.annotations;
    annotations.insert(own.begin(), own.end());
    image::Image made = image::make_image(image.config_json, blobs_of(layers_->make({top}, output.encoding)),
                                          output.encoding.media_types, annotations);
    const bool same = made.manifest.media_type == image.manifest.media_type && annotations == own &&
                      std::ranges::equal(made.layers, image.layers, {}, &image::Descriptor::digest,
                                         &image::Descriptor::digest);
    return same ? image : made;
  });
}

Result Exporter::write_outputs(const store::SnapshotPtr& top, const image::Config& config,
                               const MakeImage& make_image) {
  Result result;
  add_new(result.names, options_.tags);
  for (const Output& output : options_.outputs) {
    if (!output.is_image() && output.type != OutputType::CacheOnly) write_files(output, *top, config);
    if (!output.is_image()) continue;
    image::Image image = make_image(output);
    image.blobs = blobs_for(*top);
    if (output.type != OutputType::Image) image = store::copy_into(store_, image);
    store::keep_documents(store_, image);
    if (!result.image) {
      result.image = image;
      for (const image::Reference& name : options_.tags) store_.tags().set(name, image.manifest);
    }
    write_image(output, image);
    add_new(result.names, output.names);
  }
  return result;
}

void Exporter::write_image(const Output& output, const image::Image& image) {
  if (output.type != OutputType::Image) return write_layout(output, image, names_of(output));
  for (image::Reference name : output.push ? names_of(output) : output.names) {
    if (output.by_digest)
      name = image::Reference::parse(name.unversioned() + "@" + image.manifest.digest.str());
    store_.tags().set(name, image.manifest);
    if (output.push) pushes_.push_back({image, name, security_of(output)});
  }
}

void Exporter::write_files(const Output& output, const store::Snapshot& top, const image::Config& config) {
  const image::NodePtr tree =
      store::clamp_times(top.tree(store_), output.encoding.rewrite_timestamp ? fixed_time_ : std::nullopt);
  if (output.type == OutputType::Squashfs)
    return write_squashfs(output, tree, config, store_.contents(), fixed_time_);
  if (output.type == OutputType::Local) {
    fs::create_directories(output.dest);
    return store::write_tree(tree, output.dest, store_.contents());
  }
  write_archive_to(output.dest, [&](Writer& out) {
    image::write_tar(tree, image::TarStream::Kind::Files, store_.contents(), out);
  });
}

}  // namespace slipway::exporter
