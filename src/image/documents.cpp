#include "image/documents.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "image/json.hpp"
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
                        .annotations = string_map_at(json, "annotations")};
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
  return json;
}

std::string tag_of(const Json& entry) { return string_at(object_at(entry, "annotations"), kTagAnnotation); }

}  // namespace

Document Document::parse(std::string_view json) {
  const Json root = parse_json(json, "the image's manifest");
  if (integer_at(root, "schemaVersion") != kSchemaVersion) {
    throw Error(Fault::Input, "the image's manifest is not of schema version 2")
        .remedy("convert the image, for example with skopeo copy");
  }
  Document document{.media_type = string_at(root, "mediaType"), .is_index = root.contains("manifests")};
  if (document.is_index == root.contains("config")) {
    throw Error(Fault::Input, "the image's manifest must have either a config or a list of manifests");
  }
  if (document.media_type.empty()) document.media_type = document.is_index ? kOciIndex : kOciManifest;
  for (const Json& part : array_at(root, document.is_index ? "manifests" : "layers")) {
    document.parts.push_back(read_descriptor(part));
  }
  if (!document.is_index) document.config = read_descriptor(object_at(root, "config"));
  return document;
}

std::string Document::to_json() const {
  Json list = Json::array();
  for (const Descriptor& part : parts) list.push_back(descriptor_json(part));
  Json json{{"schemaVersion", kSchemaVersion}, {"mediaType", media_type}};
  json[is_index ? "manifests" : "layers"] = std::move(list);
  if (!is_index) json["config"] = descriptor_json(config);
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
