#include "image/documents.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "image/manifest.hpp"

namespace slipway::image {
namespace {

constexpr int kSchemaVersion = 2;

Descriptor read_descriptor(const Json& json) {
  const int64_t size = integer_at(json, "size");
  if (size < 0) throw Error(Fault::Input, "a blob of the image has a negative size");
  Descriptor descriptor{.media_type = string_at(json, "mediaType"),
                        .digest = Digest::parse(string_at(json, "digest")),
                        .size = static_cast<uint64_t>(size),
                        .annotations = string_map_at(json, "annotations"),
                        .artifact_type = string_at(json, "artifactType")};
  if (const Json& platform = object_at(json, "platform"); !platform.is_null()) {
    descriptor.platform = read_platform(platform);
  }
  return descriptor;
}

Json descriptor_json(const Descriptor& descriptor) {
  Json json{
      {"mediaType", descriptor.media_type}, {"digest", descriptor.digest.str()}, {"size", descriptor.size}};
  if (!descriptor.annotations.empty()) json["annotations"] = descriptor.annotations;
  if (descriptor.platform) json["platform"] = platform_json(*descriptor.platform);
  if (!descriptor.artifact_type.empty()) json["artifactType"] = descriptor.artifact_type;
  return json;
}

// A digest of another algorithm is valid, though we cannot verify it. It must not hide the other entries.
std::vector<Descriptor> read_entries(const Json& list) {
  std::vector<Descriptor> entries;
  for (const Json& entry : list) {
    const Cut digest = cut(string_at(entry, "digest"), ':');
    if (!digest.after || digest.before == "sha256") entries.push_back(read_descriptor(entry));
  }
  if (entries.empty() && !list.empty())
    throw Error(Fault::Input, "the index has no entry with a sha256 digest, and no other kind is supported");
  return entries;
}

std::string tag_of(const Json& entry) { return string_at(object_at(entry, "annotations"), kTagAnnotation); }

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
  // One digest must not be an index to one tool and a manifest to another.
  if (document.is_index == root.contains("config") ||
      (document.is_index && !array_at(root, "layers").empty())) {
    throw Error(Fault::Input,
                "the image's manifest must have either a config and layers, or a list of manifests");
  }
  if (document.media_type.empty()) document.media_type = document.is_index ? kOciIndex : kOciManifest;
  if (document.is_index ? is_manifest_type(document.media_type) : is_index_type(document.media_type)) {
    throw Error(Fault::Input,
                "the image's manifest does not have the members of its type " + quote(document.media_type));
  }
  if (document.is_index) {
    document.parts = read_entries(array_at(root, "manifests"));
  } else {
    for (const Json& layer : array_at(root, "layers")) document.parts.push_back(read_descriptor(layer));
    document.config = read_descriptor(object_at(root, "config"));
  }
  return document;
}

std::string Document::to_json() const {
  Json list = Json::array();
  for (const Descriptor& part : parts) list.push_back(descriptor_json(part));
  Json json{{"schemaVersion", kSchemaVersion}, {"mediaType", media_type}};
  json[is_index ? "manifests" : "layers"] = std::move(list);
  if (!is_index) json["config"] = descriptor_json(config);
  if (!annotations.empty()) json["annotations"] = annotations;
  return dump_json(json);
}

std::string updated_index(std::string_view index_json, const std::vector<Descriptor>& entries) {
  Json index = index_json.empty() ? Json{{"schemaVersion", kSchemaVersion}, {"mediaType", kOciIndex}}
                                  : parse_json(index_json, "index.json");
  Json added = Json::array();
  for (const Descriptor& entry : entries) added.push_back(descriptor_json(entry));
  Json list = Json::array();
  for (const Json& old : array_at(index, "manifests")) {
    const auto replaces = [&](const Json& entry) { return tag_of(entry) == tag_of(old); };
    if (std::none_of(added.begin(), added.end(), replaces)) list.push_back(old);
  }
  list.insert(list.end(), added.begin(), added.end());
  index["manifests"] = std::move(list);
  return dump_json(index);
}

std::vector<SavedImage> SavedImage::parse_all(std::string_view json) {
  const Json root = parse_json(json, "manifest.json");
  if (!root.is_array()) throw Error(Fault::Input, "manifest.json is not a list of images");
  std::vector<SavedImage> images;
  for (const Json& entry : root) {
    images.push_back(
        {string_at(entry, "Config"), strings_at(entry, "Layers"), strings_at(entry, "RepoTags")});
  }
  return images;
}

std::string SavedImage::to_json() const {
  return dump_json(Json::array({Json{{"Config", config}, {"Layers", layers}, {"RepoTags", names}}}));
}

}  // namespace slipway::image
