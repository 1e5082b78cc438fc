// Parses, validates and writes the JSON of image manifests and indexes (both called "documents" here), and of
// the manifest.json file in a `docker save` archive.

#include "image/documents.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "image/manifest.hpp"

namespace slipway::image {
namespace {

// OCI manifests and Docker's current manifests both declare this version.
constexpr int kSchemaVersion = 2;

Descriptor parse_descriptor(const Json& json) {
  const int64_t size = integer_at(json, "size");
  if (size < 0) throw Error(Fault::Input, "a blob of the image has a negative size");

  Descriptor descriptor{.media_type = string_at(json, "mediaType"),
                        .digest = Digest::parse(string_at(json, "digest")),
                        .size = static_cast<uint64_t>(size),
                        .annotations = string_map_at(json, "annotations"),
                        .artifact_type = string_at(json, "artifactType")};
  const Json& platform = object_at(json, "platform");
  if (!platform.is_null()) descriptor.platform = platform_from_json(platform);
  return descriptor;
}

Json descriptor_to_json(const Descriptor& descriptor) {
  Json json;
  json["mediaType"] = descriptor.media_type;
  json["digest"] = descriptor.digest.str();
  json["size"] = descriptor.size;
  if (!descriptor.annotations.empty()) json["annotations"] = descriptor.annotations;
  if (descriptor.platform) json["platform"] = platform_to_json(*descriptor.platform);
  if (!descriptor.artifact_type.empty()) json["artifactType"] = descriptor.artifact_type;
  return json;
}

bool uses_unsupported_hash(const Json& descriptor) {
  const auto [algorithm, hex_digits] = cut(string_at(descriptor, "digest"), ':');
  return hex_digits && algorithm != "sha256";
}

// The OCI specification allows hashes such as SHA-512, which Slipway cannot verify.
// An entry with such a digest is skipped, so that the other entries of the index stay usable.
std::vector<Descriptor> parse_index_entries(const Json& json_entries) {
  std::vector<Descriptor> entries;
  for (const Json& json_entry : json_entries) {
    if (!uses_unsupported_hash(json_entry)) entries.push_back(parse_descriptor(json_entry));
  }
  if (entries.empty() && !json_entries.empty()) {
    throw Error(Fault::Input, "the index has no entry with a sha256 digest, and no other kind is supported");
  }
  return entries;
}

// A digest must mean the same image to every tool. If a document had the members of both an index and a
// manifest, two tools could read two different images from it.
void check_members_are_unambiguous(const Json& root) {
  const bool has_manifests = root.contains("manifests");
  const bool has_config = root.contains("config");
  if (has_config && !has_manifests) return;
  if (has_manifests && !has_config && array_at(root, "layers").empty()) return;
  throw Error(Fault::Input,
              "the image's manifest must have either a config and layers, or a list of manifests");
}

void check_media_type_matches_members(const Document& document) {
  const bool index_claims_to_be_manifest = document.is_index && is_manifest_type(document.media_type);
  const bool manifest_claims_to_be_index = !document.is_index && is_index_type(document.media_type);
  if (index_claims_to_be_manifest || manifest_claims_to_be_index) {
    throw Error(Fault::Input,
                "the image's manifest does not have the members of its type " + quote(document.media_type));
  }
}

std::string tag_of_entry(const Json& entry) {
  return string_at(object_at(entry, "annotations"), kTagAnnotation);
}

Json parse_or_create_index(std::string_view index_json) {
  if (index_json.empty()) return Json{{"schemaVersion", kSchemaVersion}, {"mediaType", kOciIndex}};
  return parse_json(index_json, "index.json");
}

}  // namespace

Document Document::parse(std::string_view json) {
  const Json root = parse_json(json, "the image's manifest");
  if (integer_at(root, "schemaVersion") != kSchemaVersion) {
    throw Error(Fault::Input, "the image's manifest is not of schema version 2")
        .remedy("convert the image, for example with skopeo copy");
  }

  Document document{.media_type = string_at(root, "mediaType"),
                    .is_index = root.contains("manifests"),
                    .annotations = string_map_at(root, "annotations")};
  check_members_are_unambiguous(root);
  if (document.media_type.empty()) document.media_type = document.is_index ? kOciIndex : kOciManifest;
  check_media_type_matches_members(document);

  if (document.is_index) {
    document.parts = parse_index_entries(array_at(root, "manifests"));
  } else {
    for (const Json& layer : array_at(root, "layers")) document.parts.push_back(parse_descriptor(layer));
    document.config = parse_descriptor(object_at(root, "config"));
  }
  return document;
}

std::string Document::to_json() const {
  Json descriptors = Json::array();
  for (const Descriptor& descriptor : parts) descriptors.push_back(descriptor_to_json(descriptor));

  Json json{{"schemaVersion", kSchemaVersion}, {"mediaType", media_type}};
  if (is_index) {
    json["manifests"] = std::move(descriptors);
  } else {
    json["layers"] = std::move(descriptors);
    json["config"] = descriptor_to_json(config);
  }
  if (!annotations.empty()) json["annotations"] = annotations;
  return dump_json(json);
}

// The existing entries are handled as JSON, and not as Descriptors, so that their unknown members survive.
std::string add_index_entries(std::string_view index_json, const std::vector<Descriptor>& new_entries) {
  Json index = parse_or_create_index(index_json);
  Json added = Json::array();
  for (const Descriptor& entry : new_entries) added.push_back(descriptor_to_json(entry));

  Json entries = Json::array();
  for (const Json& old_entry : array_at(index, "manifests")) {
    const auto has_same_tag = [&](const Json& new_entry) {
      return tag_of_entry(new_entry) == tag_of_entry(old_entry);
    };
    if (std::none_of(added.begin(), added.end(), has_same_tag)) entries.push_back(old_entry);
  }
  entries.insert(entries.end(), added.begin(), added.end());

  index["manifests"] = std::move(entries);
  return dump_json(index);
}

std::vector<DockerSaveEntry> parse_docker_save_json(std::string_view json) {
  const Json root = parse_json(json, "manifest.json");
  if (!root.is_array()) throw Error(Fault::Input, "manifest.json is not a list of images");

  std::vector<DockerSaveEntry> entries;
  for (const Json& entry : root) {
    entries.push_back({.config_path = string_at(entry, "Config"),
                       .layer_paths = strings_at(entry, "Layers"),
                       .repo_tags = strings_at(entry, "RepoTags")});
  }
  return entries;
}

std::string docker_save_json(const DockerSaveEntry& entry) {
  Json json;
  json["Config"] = entry.config_path;
  json["Layers"] = entry.layer_paths;
  json["RepoTags"] = entry.repo_tags;
  return dump_json(Json::array({json}));
}

}  // namespace slipway::image
