#include "exporter/pusher.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "store/remote_blobs.hpp"

namespace slipway::exporter {
namespace {

void pushing_to(const image::Reference& name, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& shared) {
    Error error = shared;
    if (error.fault() != Fault::Interrupted) error.prefix("cannot push " + name.str());
    throw std::move(error);
  }
}

std::string_view word_for(registry::Arrival arrival) {
  if (arrival == registry::Arrival::Existed) return "exists";
  return arrival == registry::Arrival::Mounted ? "mounted" : "uploaded";
}

}  // namespace

void check_push(registry::Registries& registries, const image::Reference& name, registry::Security security) {
  pushing_to(name, [&] { registries.repository(name, security)->check_push(); });
}

void push(store::Store& store, registry::Registries& registries, Uploads& uploads, const image::Image& image,
          const image::Reference& name, registry::Security security, const PushLog& log) {
  pushing_to(name, [&] {
    if (name.digest() && *name.digest() != image.manifest.digest) {
      throw Error(Fault::Input, "the image's digest is " + image.manifest.digest.str())
          .remedy("push it to a tag");
    }
    // The largest first, and each once.
    std::map<std::pair<uint64_t, Digest>, image::Descriptor, std::greater<>> blobs;
    for (const image::Descriptor& layer : image.layers) blobs[{layer.size, layer.digest}] = layer;
    std::vector<std::pair<image::Descriptor, std::shared_future<registry::Arrival>>> sent;
    sent.reserve(blobs.size() + 1);
    for (const auto& entry : blobs)
      sent.emplace_back(entry.second, uploads.send(entry.second, image.blobs, name, security));
    sent.emplace_back(
        image.config_blob,
        uploads.send(image.config_blob, std::make_shared<image::OneBlob>(image.config_json), name, security));
    for (const auto& [blob, arrival] : sent)
      log(fmt::format("{} {:>8}  {}\n", blob.digest.hex().substr(0, 12), format_size(blob.size),
                      word_for(arrival.get())));
    // Last, so that a failure never leaves a tag on half an image.
    registries.repository(name, security)
        ->put_manifest(registry::version_of(name), {image.manifest, image.manifest_json});
  });
  for (const image::Descriptor& layer : image.layers) store::record_repository(store, layer.digest, name);
  log("pushed " + name.familiar() + "\n");
}

}  // namespace slipway::exporter
