#pragma once

// Supports lazy pulls: an image's manifest and config can be in the store, Slipway's local directory of
// images, while the image's layers are still in a registry.
//
// For each blob that was pulled or pushed, the store records the repositories that have the blob. A missing
// layer can then be fetched by its digest, under any name of the image, and for any image built on top.
// A push reads the same records to find a repository from which to mount a blob.

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/fd.hpp"
#include "image/image.hpp"
#include "image/reference.hpp"

namespace slipway::store {

class Store;

// The repositories that the blob was pulled from or pushed to, the newest first.
// Only the registry and the repository of each reference are meaningful.
std::vector<image::Reference> repositories_with(Store& store, const Digest& blob);
// Records that `repository` has the blob.
void record_repository(Store& store, const Digest& blob, const image::Reference& repository);

// Opens a blob from the store if the store has the blob, and otherwise from a recorded repository.
// Fetched blobs are not added to the store.
class RemoteBlobs final : public image::BlobSource {
 public:
  // Returns the blob source of a repository.
  using Connect = std::function<std::shared_ptr<image::BlobSource>(const image::Reference&)>;

  // The `preferred` repository is tried before the recorded repositories.
  RemoteBlobs(Store& store, Connect connect, std::optional<image::Reference> preferred = std::nullopt)
      : store_(store), connect_(std::move(connect)), preferred_(std::move(preferred)) {}

  // If every repository fails, throws the error of the first repository.
  std::unique_ptr<Reader> open(const image::Descriptor& blob) override;
  std::optional<fs::path> trusted_file(const image::Descriptor& blob) override;

 private:
  std::vector<image::Reference> repositories_to_try(const Digest& blob) const;

  Store& store_;
  Connect connect_;
  std::optional<image::Reference> preferred_;
};

// Whether a layer of `image` need not be copied into the store, because a registry can supply the layer.
bool can_fetch_later(Store& store, const image::Image& image, const image::Descriptor& layer);

}  // namespace slipway::store
