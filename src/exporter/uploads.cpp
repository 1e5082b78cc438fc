// Runs blob uploads to registries on a pool of threads. Each blob is sent to each repository only once,
// however often it is requested, unless the upload fails.

#include "exporter/uploads.hpp"

#include "base/error.hpp"
#include "base/units.hpp"
#include "store/cancellable_blob_source.hpp"
#include "store/remote_blobs.hpp"

namespace slipway::exporter {
namespace {

// For this long after a failure, the failure is reported again without a new attempt.
// An upload that failed early in a long build therefore gets a second chance at the end of the build.
constexpr int64_t kRetryDelay = 60 * kNanosecondsPerSecond;

}  // namespace

bool Uploads::UploadState::needs_start() const {
  const bool was_started = future.valid();
  if (!was_started) return true;
  return failure_time && now() - *failure_time >= kRetryDelay;
}

Uploads::Future Uploads::start(const image::Descriptor& blob, std::shared_ptr<image::BlobSource> source,
                               const image::Reference& name, registry::Security security) {
  const std::lock_guard lock(mutex_);
  UploadState& state = states_[name.unversioned() + "@" + blob.digest.str()];
  if (!state.needs_start()) return state.future;

  // The reference to `state` stays valid, because entries are never removed from the map.
  const auto task = [this, &state, blob, source = std::move(source), name, security] {
    try {
      return upload(blob, *source, name, security);
    } catch (...) {
      const std::lock_guard failure_lock(mutex_);
      state.failure_time = now();
      throw;
    }
  };
  state = {.future = upload_threads_.submit(task).share()};
  return state.future;
}

// Runs on an upload thread.
registry::BlobPushResult Uploads::upload(const image::Descriptor& blob, image::BlobSource& source,
                                         const image::Reference& name, registry::Security security) {
  // Cancellation is checked before each read of the blob, so even a huge upload stops promptly.
  store::CancellableBlobSource cancellable_source(source, [this] {
    if (is_cancelled_) throw Error(Fault::Interrupted, "the push was cancelled");
  });

  const auto repository = registries_.repository(name, security);
  const std::vector<image::Reference> mount_sources = store::repositories_with(store_, blob.digest);
  return repository->put_blob(blob, cancellable_source, mount_sources);
}

}  // namespace slipway::exporter
