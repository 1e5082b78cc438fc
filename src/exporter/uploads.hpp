#pragma once

#include <future>

#include "base/parallel.hpp"
#include "registry/registries.hpp"
#include "registry/repository.hpp"
#include "store/store.hpp"

namespace slipway::exporter {

// Blobs on their way to repositories, sent as soon as they exist. Until a manifest names them, a registry
// shows nothing of them. Safe across threads.
class Uploads {
 public:
  Uploads(store::Store& store, registry::Registries& registries) : store_(store), registries_(registries) {}
  // Those under way are broken off.
  ~Uploads() { cancelled_ = true; }

  // Returns at once. A blob goes to a repository only once, unless that failed a while ago.
  std::shared_future<registry::Arrival> send(const image::Descriptor& blob,
                                             std::shared_ptr<image::BlobSource> source,
                                             const image::Reference& name, registry::Security security);

 private:
  struct Sent {
    std::shared_future<registry::Arrival> arrival;
    int64_t failed_at = 0;
  };

  store::Store& store_;
  registry::Registries& registries_;
  std::atomic<bool> cancelled_ = false;
  std::mutex mutex_;
  std::map<std::string, Sent> sent_;
  ThreadPool streams_{5};
};

}  // namespace slipway::exporter
