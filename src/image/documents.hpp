#pragma once

// The JSON of manifests, indexes and `docker save`. Anything malformed is an input error.

#include <string>
#include <string_view>
#include <vector>

#include "image/image.hpp"

namespace slipway::image {

// A manifest or an index.
struct Document {
  std::string media_type;  // as it says itself, or else as its members show
  bool is_index = false;
  std::vector<Descriptor> parts;  // an index's entries, or a manifest's layers
  Descriptor config;              // of a manifest
  Annotations annotations;

  static Document parse(std::string_view json);
  std::string to_json() const;
};

// The index of a layout with `entries` in place of those that had their tags. All else is kept as it was.
// `index_json` may be empty.
std::string updated_index(std::string_view index_json, const std::vector<Descriptor>& entries);

// An entry of the manifest.json of `docker save`.
struct SavedImage {
  std::string config;  // paths in the archive
  std::vector<std::string> layers;
  std::vector<std::string> names;

  static std::vector<SavedImage> parse_all(std::string_view json);
  std::string to_json() const;  // a list of this one
};

}  // namespace slipway::image
