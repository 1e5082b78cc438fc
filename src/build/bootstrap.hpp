#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "image/image.hpp"
#include "site/settings.hpp"
#include "store/store.hpp"

namespace slipway::build {

// Makes a minimal Debian image in the store from the host's apt sources. It gets no name.
image::Image bootstrap_image(store::Store& store, const site::Settings& settings, const std::string& suite,
                             const std::function<void(std::string_view)>& log);

// For a forecast: the config that it will have, and a layer that no cache has seen.
image::Image unmade_bootstrap();

}  // namespace slipway::build
