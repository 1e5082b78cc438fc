#pragma once

// Uploads one blob to a registry, and resumes the upload after a failure.

#include <functional>

#include "image/image.hpp"
#include "registry/upload_session.hpp"

namespace slipway::registry {

// Uploads `blob`, which is read from `source`. Starts `session` unless the session is already open.
// Throws if the registry refuses the blob, or when the retries are exhausted.
//
// `registry_has_blob` is called after each failure, because the upload may have succeeded even though the
// final response was lost.
void upload_blob(UploadSession& session, const image::Descriptor& blob, image::BlobSource& source,
                 const std::function<bool()>& registry_has_blob);

}  // namespace slipway::registry
