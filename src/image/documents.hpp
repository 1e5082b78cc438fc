#pragma once

// The JSON formats of manifests, of indexes, and of the manifest.json file that `docker save` writes.
// In all these formats, malformed JSON is an input error.

#include <string>
#include <string_view>
#include <vector>

#include "image/image.hpp"

namespace slipway::image {

// A manifest or an index. One type serves both, because a digest or a tag may refer to either.
struct Document {
  // The "mediaType" member. If the JSON has no such member, parse() infers the type from the other members.
  std::string media_type;
  bool is_index = false;
  // The entries of an index, or the layers of a manifest.
  std::vector<Descriptor> parts;
  // Only a manifest has a config.
  Descriptor config;
  Annotations annotations;

  static Document parse(std::string_view json);
  std::string to_json() const;
};

// Adds entries to the index.json of an OCI layout, and returns the new JSON.
// An existing entry is dropped if a new entry has its tag. Everything else in the JSON is preserved.
// An empty `index_json` starts a new index.
std::string add_index_entries(std::string_view index_json, const std::vector<Descriptor>& new_entries);

// One image in the manifest.json of `docker save`. Despite its name, that file is not an OCI manifest.
// The paths are relative to the root of the archive.
struct DockerSaveEntry {
  std::string config_path;
  std::vector<std::string> layer_paths;
  // The image's names, such as "debian:12".
  std::vector<std::string> repo_tags;
};

std::vector<DockerSaveEntry> parse_docker_save_json(std::string_view json);

// Returns a manifest.json that lists a single image.
std::string docker_save_json(const DockerSaveEntry& entry);

}  // namespace slipway::image
