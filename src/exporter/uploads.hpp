#pragma once

// Uploads blobs to registries in the background.
//
// A layer can be uploaded as soon as it exists, long before the build ends.
// An early upload publishes no image, because a registry lists nothing until a manifest refers to the blob.

#include <atomic>
#include <cstdint>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/parallel.hpp"
#include "registry/registries.hpp"
#include "registry/repository.hpp"
#include "store/store.hpp"

namespace slipway::exporter {

// Thread-safe.
class Uploads {
 public:
  // Tells whether the blob already existed, was mounted from another repository, or was uploaded. Its get()
  // throws if the upload failed.
  using Future = std::shared_future<registry::BlobPushResult>;

  Uploads(store::Store& store, registry::Registries& registries) : store_(store), registries_(registries) {}
  // Aborts the uploads that are in progress.
  ~Uploads() { is_cancelled_ = true; }

  // Queues the upload of a blob to the repository of `name`, and returns at once.
  //
  // A further call for the same blob and repository returns the first call's future.
  // The exception is an upload that failed at least a minute ago, which is started again.
  Future start(const image::Descriptor& blob, std::shared_ptr<image::BlobSource> source,
               const image::Reference& name, registry::Security security);

 private:
  // More parallel uploads make better use of a fast link, but put more load on the registry.
  static constexpr unsigned kParallelUploads = 5;

  struct UploadState {
    Future future;
    std::optional<int64_t> failure_time;

    bool needs_start() const;
  };

  registry::BlobPushResult upload(const image::Descriptor& blob, image::BlobSource& source,
                                  const image::Reference& name, registry::Security security);

  store::Store& store_;
  registry::Registries& registries_;
  std::atomic<bool> is_cancelled_ = false;

  std::mutex mutex_;
  // Keyed by REGISTRY/REPOSITORY@DIGEST, and guarded by mutex_.
  std::map<std::string, UploadState> states_;

  // Declared last, so that the threads have ended before the members that they use are destroyed.
  ThreadPool upload_threads_{kParallelUploads};
};

}  // namespace slipway::exporter
