#pragma once

// Keeps the names of the images in the store, Slipway's local data directory. Each name is a small file that
// is replaced atomically, so readers and writers need no lock.

#include <optional>
#include <vector>

#include "base/fd.hpp"
#include "image/image.hpp"
#include "image/reference.hpp"

namespace slipway::store {

// Of each descriptor, only the media type, the digest and the size are stored.
struct Tag {
  image::Reference name;
  image::Descriptor manifest;
  // For a pulled image, the OCI index from which the manifest was chosen.
  std::optional<image::Descriptor> index;
};

class TagStore {
 public:
  explicit TagStore(fs::path directory);

  // Returns nullopt if no image has the name. Throws if the name's file is damaged.
  std::optional<Tag> find(const image::Reference& name) const;
  // Like find(), but returns only the manifest's descriptor.
  std::optional<image::Descriptor> get(const image::Reference& name) const;
  // All tags, sorted by name. Damaged tags are left out, so that they stop neither gc nor other images.
  std::vector<Tag> list() const;

  // Creates or moves a tag. Each blob of the image must be in the store, or in a repository that the store
  // knows of (store/remote_blobs.hpp).
  void set(const image::Reference& name, const image::Descriptor& manifest,
           const std::optional<image::Descriptor>& index = std::nullopt);
  // Returns false if no image had the name.
  bool remove(const image::Reference& name);
  // Deletes the files of damaged tags, and returns their paths.
  std::vector<fs::path> remove_damaged();

 private:
  fs::path path_of(const image::Reference& name) const;

  fs::path directory_;
};

}  // namespace slipway::store
