#pragma once

// Finds images in the store (Slipway's local directory of images), copies images into the store, and opens
// images in local files. Nothing here contacts a registry, except through the blob source of an image that
// the caller passes.

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "image/image.hpp"
#include "image/reference.hpp"
#include "image/transport.hpp"

namespace slipway::store {

class Store;

// Images in the store (images.cpp).

// Finds an image by its tag, or else by the digest in `name`. Returns nullopt if the store lacks the image.
// `platform` matters only if the digest belongs to an OCI index.
std::optional<image::Image> find_image(Store& store, const image::Reference& name,
                                       const image::Platform& platform = image::Platform::host());

// Whether `name` is a digest, or at least 12 hex digits of a digest. Such a name is the id of a local image,
// and no registry should be asked for it.
bool looks_like_id(std::string_view name);
// Any image can be found by the full digest of its manifest. A tagged image can also be found by the digest
// of its config, or by a prefix of either digest.
std::optional<image::Image> find_image_by_id(Store& store, std::string_view id);

// Copies and verifies all blobs of an image. Returns the same image, with the store as its blob source.
// The image gets no tag. `on_layer_copied` is called, from any thread, for each layer that the store lacked.
image::Image copy_into(Store& store, const image::Image& image,
                       const std::function<void(const image::Descriptor&)>& on_layer_copied = {});
// Copies only the manifest and the config.
void copy_manifest_and_config(Store& store, const image::Image& image);

// The error for a name that the store lacks.
Error no_such_image(Store& store, const std::string& name);
// Returns `did you mean "NAME"?` if the store has an image with a similar name, and otherwise `fallback`.
std::string suggest_image(Store& store, const std::string& name, std::string fallback);

// Images in local files (image_files.cpp).

// Makes a single-layer image in the store from a root file system: a directory, or a tar archive that may be
// compressed. The history and the diff ids of `config` are overwritten. If `config` has no creation time, the
// time of the newest file is used, so the same files always give the same image.
image::Image import_root(Store& store, const fs::path& tar_or_directory, image::Config config);

// Opens an image that is named in any of these ways:
//
//   oci:DIR[:TAG|@DIGEST]     oci-layout://DIR[:TAG|@DIGEST]
//   oci-archive:FILE[:TAG]    docker-archive:FILE[:NAME]
//   dir:DIR                   a name or an id in the store
//
// Layouts and archives are read in place. Returns nullopt only for a well-formed name that the store lacks.
std::optional<image::Image> open_local_image(Store& store, const std::string& name,
                                             const image::Platform& platform);
// Like open_local_image(), but throws no_such_image() if the store lacks the name.
image::Image require_local_image(Store& store, const std::string& name, const image::Platform& platform);

// Opens an OCI layout, an image archive or a root file system. The content of `path` decides which it is.
// The path "-" means standard input.
image::Image open_path(Store& store, const fs::path& path, const image::Platform& platform);

}  // namespace slipway::store
