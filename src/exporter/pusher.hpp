#pragma once

// Pushes an image to a registry.

#include <functional>
#include <string>

#include "exporter/uploads.hpp"
#include "image/index.hpp"
#include "registry/registries.hpp"
#include "store/store.hpp"

namespace slipway::exporter {

// Receives a line of progress, with its newline, for each blob and for each pushed name.
// The calls never overlap, so the function needs no lock.
using PushLog = std::function<void(const std::string&)>;

// Throws if a push to `name` cannot succeed, for example because the user lacks permission.
void check_push(registry::Registries& registries, const image::Reference& name, registry::Security security);

// Uploads the image's blobs, and then its manifest. `name` must have a tag, or the image's own digest.
//
// The store, Slipway's local cache, records which repositories hold each blob. With those records, the push
// asks the registry to mount (link) a blob from another repository, which saves the upload. Afterwards the
// push records that the repository of `name` holds the image's layers.
void push(store::Store& store, registry::Registries& registries, Uploads& uploads, const image::Image& image,
          const image::Reference& name, registry::Security security, const PushLog& log);

// Pushes each manifest of the index by its digest, and then the index under `name`.
void push(store::Store& store, registry::Registries& registries, Uploads& uploads, const image::Index& index,
          const image::Reference& name, registry::Security security, const PushLog& log);

}  // namespace slipway::exporter
