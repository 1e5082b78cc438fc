#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "image/image.hpp"
#include "site/settings.hpp"
#include "store/store.hpp"

namespace slipway::importer {

// A minimal Debian image in the store: the shared cache's if that can be had, else a new one from the host's
// apt sources. It gets no name.
image::Image fetch_or_bootstrap(store::Store& store, const site::Settings& settings, const std::string& suite,
                                const std::optional<image::Image>& shared,
                                const std::function<void(std::string_view)>& log);

// For a forecast: the config that it will have, and a layer that no cache has seen.
image::Image unmade_bootstrap();

}  // namespace slipway::importer
