#pragma once

#include <optional>
#include <vector>

#include "base/fd.hpp"
#include "image/image.hpp"
#include "image/reference.hpp"

namespace slipway::store {

struct Tag {
  image::Reference name;
  image::Descriptor manifest;              // media type, digest and size
  std::optional<image::Descriptor> index;  // that the manifest was chosen from, if it was pulled
};

// The names of images. Each is one small file that is replaced atomically, so no lock is needed.
class TagStore {
 public:
  explicit TagStore(fs::path directory);

  std::optional<image::Descriptor> get(const image::Reference& name) const;
  std::optional<Tag> find(const image::Reference& name) const;
  // The image's blobs must be in the store already, or have holders.
  void set(const image::Reference& name, const image::Descriptor& manifest,
           const std::optional<image::Descriptor>& index = std::nullopt);
  // False if there was no such name.
  bool remove(const image::Reference& name);
  std::vector<Tag> list() const;  // sorted by name

 private:
  fs::path path_of(const image::Reference& name) const;

  fs::path directory_;
};

}  // namespace slipway::store
