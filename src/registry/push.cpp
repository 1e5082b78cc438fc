#include "registry/push.hpp"

#include <algorithm>

#include "base/parallel.hpp"

namespace slipway::registry {
namespace {

constexpr unsigned kUploads = 5;

// An image's layers and its config, which its own source need not hold.
class ImageBlobs final : public image::BlobSource {
 public:
  explicit ImageBlobs(const image::Image& image) : image_(image) {}

  std::unique_ptr<Reader> open(const image::Descriptor& blob) override {
    if (blob.digest != image_.config_blob.digest) return image_.blobs->open(blob);
    return std::make_unique<StringReader>(image_.config_json);
  }

 private:
  const image::Image& image_;
};

}  // namespace

void push_image(Repository& repository, const std::string& version, const image::Image& image,
                const PushHooks& hooks) {
  std::vector<image::Descriptor> blobs = image.layers;
  blobs.push_back(image.config_blob);
  // The largest first, and each once.
  const auto order = [](const image::Descriptor& blob) { return std::pair(blob.size, blob.digest); };
  std::ranges::sort(blobs, std::greater(), order);
  const auto same = [&](const auto& one, const auto& other) { return order(one) == order(other); };
  blobs.erase(std::unique(blobs.begin(), blobs.end(), same), blobs.end());

  ImageBlobs source(image);
  const auto put = [&](size_t i) {
    hooks.arrived(blobs[i], repository.put_blob(blobs[i], source, hooks.holders(blobs[i].digest)));
  };
  parallel_for(blobs.size(), put, kUploads);
  repository.put_manifest(version, {image.manifest, image.manifest_json});
}

}  // namespace slipway::registry
