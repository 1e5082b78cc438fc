#pragma once

#include <functional>
#include <string>

#include "exporter/uploads.hpp"
#include "registry/registries.hpp"
#include "store/store.hpp"

namespace slipway::exporter {

// Gets a line, with its newline, for each blob and name. Calls come one at a time.
using PushLog = std::function<void(const std::string&)>;

// Throws if a push to `name` cannot work.
void check_push(registry::Registries& registries, const image::Reference& name, registry::Security security);

// Pushes to a tag, or to the image's own digest. The store tells where blobs can be mounted from, and learns
// where they now are.
void push(store::Store& store, registry::Registries& registries, Uploads& uploads, const image::Image& image,
          const image::Reference& name, registry::Security security, const PushLog& log);

}  // namespace slipway::exporter
