#pragma once

// The base image bootstrap://SUITE: a minimal Debian that is built from the host's apt sources.
// With this base image, a build needs no container registry.

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "image/image.hpp"
#include "site/settings.hpp"
#include "store/store.hpp"

namespace slipway::importer {

// Puts the image for `suite` into the store (Slipway's local directory of images), without a tag, and
// returns the image.
//
// `cached_image` is the image that a shared cache (a build cache that several machines use) has for this
// suite, if any. The function copies that image, and runs mmdebstrap only if there is no such image or the
// copy fails. `log` receives the progress output.
image::Image fetch_or_bootstrap(store::Store& store, const site::Settings& settings, const std::string& suite,
                                const std::optional<image::Image>& cached_image,
                                const std::function<void(std::string_view)>& log);

// A placeholder for a dry run, when the image has not been bootstrapped yet.
// The placeholder has the real image's config and a random layer digest, so no step on top counts as cached.
image::Image placeholder_bootstrap_image();

}  // namespace slipway::importer
