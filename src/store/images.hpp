#pragma once

// Whole images: finding them in the store, and bringing them in from this machine's files.

#include <functional>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "image/image.hpp"
#include "image/reference.hpp"
#include "image/transport.hpp"

namespace slipway::store {

class Store;

// By tag or digest; unset if the store lacks it. `platform` counts where a digest is that of an index.
std::optional<image::Image> find_image(Store& store, const image::Reference& name,
                                       const image::Platform& platform = image::Platform::host());

// The same image with all its blobs in the store, verified. It gets no name.
// `copied` hears of each layer that was not there, from any thread.
image::Image copy_into(Store& store, const image::Image& image,
                       const std::function<void(const image::Descriptor&)>& copied = {});
// Only its manifest and config.
void keep_documents(Store& store, const image::Image& image);

// An image of one layer, in the store, from a directory or a tar archive (compressed or not) of a root file
// system. Its history and diff ids are set here. Unless `config` says when it was created, that is the time
// of its newest file, so the same files give the same image.
image::Image import_root(Store& store, const fs::path& tar_or_directory, image::Config config);

// Opens oci:DIR[:TAG|@DIGEST], oci-layout://DIR[:TAG|@DIGEST], oci-archive:FILE[:TAG],
// docker-archive:FILE[:NAME], dir:DIR, or a name or id in the store. Unset only for a well-formed name that
// the store lacks. Layouts and archives are read in place.
std::optional<image::Image> open_local_image(Store& store, const std::string& name,
                                             const image::Platform& platform);
// The same, with an error for a name that the store lacks.
image::Image require_local_image(Store& store, const std::string& name, const image::Platform& platform);
Error no_such_image(Store& store, const std::string& name);
// `did you mean "NAME"?` if the store has an image with a similar name, else `otherwise`.
std::string suggest_image(Store& store, const std::string& name, std::string otherwise);
// Whether it is a digest or the start of one, which no registry should be asked for.
bool looks_like_id(std::string_view name);

// Opens an image layout, an image archive or a root file system, told apart by content. "-" is standard
// input.
image::Image open_path(Store& store, const fs::path& path, const image::Platform& platform);

}  // namespace slipway::store
