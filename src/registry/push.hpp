#pragma once

#include <functional>

#include "registry/repository.hpp"

namespace slipway::registry {

// Both may be called from several threads at once.
struct PushHooks {
  std::function<std::vector<image::Reference>(const Digest&)> holders;  // repositories thought to have a blob
  std::function<void(const image::Descriptor&, Arrival)> arrived;
};

// Sends the blobs, several at once, and the manifest last: a failure never leaves a tag on half an image.
void push_image(Repository& repository, const std::string& version, const image::Image& image,
                const PushHooks& hooks);

}  // namespace slipway::registry
