// Pushes an image to a registry: uploads the blobs in parallel, and then the manifest.

#include "exporter/pusher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "base/units.hpp"
#include "store/remote_blobs.hpp"

namespace slipway::exporter {
namespace {

struct StartedUpload {
  image::Descriptor blob;
  Uploads::Future outcome;
};

// Returns a copy of `error` that says which push failed.
// The original must not be modified, because a shared future throws one Error object to all its waiters.
Error with_push_context(Error error, const image::Reference& name) {
  if (error.fault() != Fault::Interrupted) error.prefix("cannot push " + name.str());
  return error;
}

void check_digest_matches(const image::Descriptor& root, const image::Reference& name) {
  if (name.digest() && *name.digest() != root.digest) {
    throw Error(Fault::Input, "the image's digest is " + root.digest.str()).remedy("push the image to a tag");
  }
}

// The largest layers are started first, so that no long upload is left to run alone at the end.
std::vector<image::Descriptor> distinct_layers_largest_first(const image::Image& image) {
  std::vector<image::Descriptor> layers = image.layers;
  std::ranges::sort(layers, [](const image::Descriptor& left, const image::Descriptor& right) {
    if (left.size != right.size) return left.size > right.size;
    return left.digest > right.digest;
  });

  const auto same_digest = [](const image::Descriptor& left, const image::Descriptor& right) {
    return left.digest == right.digest;
  };
  layers.erase(std::unique(layers.begin(), layers.end(), same_digest), layers.end());
  return layers;
}

std::vector<StartedUpload> start_blob_uploads(Uploads& uploads, const image::Image& image,
                                              const image::Reference& name, registry::Security security) {
  std::vector<StartedUpload> started;
  for (const image::Descriptor& layer : distinct_layers_largest_first(image)) {
    started.push_back({.blob = layer, .outcome = uploads.start(layer, image.blobs, name, security)});
  }

  const image::Descriptor& config = image.config_blob;
  const auto config_source = std::make_shared<image::SingleBlobSource>(image.config_json);
  started.push_back({.blob = config, .outcome = uploads.start(config, config_source, name, security)});
  return started;
}

std::string_view describe_outcome(registry::BlobPushResult outcome) {
  if (outcome == registry::BlobPushResult::Existed) return "exists";
  if (outcome == registry::BlobPushResult::Mounted) return "mounted";
  return "uploaded";
}

// Logs a line for each blob, in the order of the list. Throws the error of the first failed upload.
void wait_for_uploads(const std::vector<StartedUpload>& uploads, const PushLog& log) {
  constexpr size_t kShortDigestLength = 12;
  for (const StartedUpload& upload : uploads) {
    const registry::BlobPushResult outcome = upload.outcome.get();
    const std::string short_digest = upload.blob.digest.hex().substr(0, kShortDigestLength);
    log(fmt::format("{} {:>8}  {}\n", short_digest, format_size(upload.blob.size),
                    describe_outcome(outcome)));
  }
}

}  // namespace

void check_push(registry::Registries& registries, const image::Reference& name, registry::Security security) {
  try {
    registries.repository(name, security)->check_push();
  } catch (const Error& error) {
    throw with_push_context(error, name);
  }
}

void push(store::Store& store, registry::Registries& registries, Uploads& uploads, const image::Image& image,
          const image::Reference& name, registry::Security security, const PushLog& log) {
  try {
    check_digest_matches(image.manifest, name);
    wait_for_uploads(start_blob_uploads(uploads, image, name, security), log);

    // The manifest goes last, so that a failed push never leaves a tag on an incomplete image.
    const auto repository = registries.repository(name, security);
    repository->put_manifest(registry::version_of(name), {image.manifest, image.manifest_json});
  } catch (const Error& error) {
    throw with_push_context(error, name);
  }

  for (const image::Descriptor& layer : image.layers) store::record_repository(store, layer.digest, name);
  log("pushed " + name.familiar() + "\n");
}

void push(store::Store& store, registry::Registries& registries, Uploads& uploads, const image::Index& index,
          const image::Reference& name, registry::Security security, const PushLog& log) {
  try {
    check_digest_matches(index.descriptor, name);
    std::vector<StartedUpload> started;
    for (const image::Image& image : index.manifests) {
      const std::vector<StartedUpload> of_image = start_blob_uploads(uploads, image, name, security);
      started.insert(started.end(), of_image.begin(), of_image.end());
    }
    wait_for_uploads(started, log);

    // The index goes last, so that a failed push never leaves a tag on an incomplete index.
    const auto repository = registries.repository(name, security);
    for (const image::Image& image : index.manifests) {
      repository->put_manifest(image.manifest.digest.str(), {image.manifest, image.manifest_json});
    }
    repository->put_manifest(registry::version_of(name), {index.descriptor, index.json});
  } catch (const Error& error) {
    throw with_push_context(error, name);
  }

  for (const image::Image& image : index.manifests) {
    for (const image::Descriptor& layer : image.layers) store::record_repository(store, layer.digest, name);
  }
  log("pushed " + name.familiar() + "\n");
}

}  // namespace slipway::exporter
