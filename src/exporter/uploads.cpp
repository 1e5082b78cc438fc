#include "exporter/uploads.hpp"

#include "store/remote_blobs.hpp"
#include "store/watched_source.hpp"

namespace slipway::exporter {

std::shared_future<registry::Arrival> Uploads::send(const image::Descriptor& blob,
                                                    std::shared_ptr<image::BlobSource> source,
                                                    const image::Reference& name,
                                                    registry::Security security) {
  constexpr int64_t kAWhile = 60 * kNanosecondsPerSecond;
  const std::lock_guard lock(mutex_);
  Sent& sent = sent_[name.unversioned() + "@" + blob.digest.str()];
  if (sent.arrival.valid() && (sent.failed_at == 0 || now() - sent.failed_at < kAWhile)) return sent.arrival;
  const auto upload = [this, &sent, blob, source = std::move(source), name, security] {
    try {
      store::WatchedSource watched(*source, [this] {
        if (cancelled_) throw Error(Fault::Interrupted, "the push was cancelled");
      });
      return registries_.repository(name, security)
          ->put_blob(blob, watched, store::repositories_with(store_, blob.digest));
    } catch (...) {
      const std::lock_guard failing(mutex_);
      sent.failed_at = now();
      throw;
    }
  };
  sent = {streams_.submit(upload).share()};
  return sent.arrival;
}

}  // namespace slipway::exporter
