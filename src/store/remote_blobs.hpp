#pragma once

// Images whose manifest and config are in the store while layers are still in a registry. The store remembers
// which repositories have each such blob, so any name for the image, and any image built on it, can fetch it
// by digest. The same record tells a push where to mount a blob from.

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/fd.hpp"
#include "image/image.hpp"
#include "image/reference.hpp"

namespace slipway::store {

class Store;

// The repositories that a blob came from or went to, the latest first. Their tags mean nothing.
std::vector<image::Reference> repositories_with(Store& store, const Digest& blob);
void record_repository(Store& store, const Digest& blob, const image::Reference& repository);

// The store's blobs, and those that it lacks from their holders. It keeps nothing that it fetches.
class RemoteBlobs final : public image::BlobSource {
 public:
  using Connect = std::function<std::shared_ptr<image::BlobSource>(const image::Reference&)>;

  // `first` is asked before any other holder.
  RemoteBlobs(Store& store, Connect connect, std::optional<image::Reference> first = std::nullopt)
      : store_(store), connect_(std::move(connect)), first_(std::move(first)) {}

  std::unique_ptr<Reader> open(const image::Descriptor& blob) override;
  std::optional<fs::path> trusted_file(const image::Descriptor& blob) override;

 private:
  Store& store_;
  Connect connect_;
  std::optional<image::Reference> first_;
};

// Whether a layer of this image may be left out of the store, since it can be fetched later.
bool can_fetch_later(Store& store, const image::Image& image, const image::Descriptor& layer);

}  // namespace slipway::store
