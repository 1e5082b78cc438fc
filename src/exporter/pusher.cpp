#include "exporter/pusher.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "registry/push.hpp"
#include "store/remote_blobs.hpp"

namespace slipway::exporter {
namespace {

void pushing_to(const image::Reference& name, const std::function<void()>& work) {
  try {
    work();
  } catch (Error& error) {
    if (error.fault() != Fault::Interrupted) error.prefix("cannot push " + name.str());
    throw;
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

void push(store::Store& store, registry::Registries& registries, const image::Image& image,
          const image::Reference& name, registry::Security security, const PushLog& log) {
  std::mutex mutex;
  const registry::PushHooks hooks{
      .holders = [&](const Digest& blob) { return store::holders_of(store, blob); },
      .arrived =
          [&](const image::Descriptor& blob, registry::Arrival arrival) {
            const std::lock_guard lock(mutex);
            log(fmt::format("{} {:>8}  {}\n", blob.digest.hex().substr(0, 12), format_size(blob.size),
                            word_for(arrival)));
          }};
  pushing_to(name, [&] {
    if (name.digest() && *name.digest() != image.manifest.digest) {
      throw Error(Fault::Input, "the image's digest is " + image.manifest.digest.str())
          .remedy("push it to a tag");
    }
    registry::push_image(*registries.repository(name, security), registry::version_of(name), image, hooks);
  });
  for (const image::Descriptor& layer : image.layers) store::add_holder(store, layer.digest, name);
  log("pushed " + name.familiar() + "\n");
}

}  // namespace slipway::exporter
