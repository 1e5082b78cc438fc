// Parses the two spellings of an annotation. In both, a level may be followed by a platform in brackets:
//
//   --annotation index,manifest[linux/arm64]:KEY=VALUE
//   --output type=oci,annotation-manifest[linux/arm64].KEY=VALUE

#include "exporter/annotations.hpp"

#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "image/index.hpp"

namespace slipway::exporter {
namespace {

// Parses "LEVEL" or "LEVEL[PLATFORM]". An empty level means the manifest.
Annotation parse_annotation_level(const std::string& text) {
  const std::map<std::string, AnnotationLevel> levels{
      {"", AnnotationLevel::Manifest},
      {"manifest", AnnotationLevel::Manifest},
      {"manifest-descriptor", AnnotationLevel::ManifestDescriptor},
      {"index", AnnotationLevel::Index},
      {"index-descriptor", AnnotationLevel::IndexDescriptor},
  };
  const auto [name, after_bracket] = cut(text, '[');
  if (!levels.contains(name) || (after_bracket && !after_bracket->ends_with(']'))) {
    throw Error(Fault::Input, quote(text) + " is not a level of annotations")
        .remedy("choose one of manifest, manifest-descriptor, index and index-descriptor");
  }

  Annotation annotation{.level = levels.at(name)};
  if (!after_bracket) return annotation;
  if (name.starts_with("index")) {
    throw Error(Fault::Input, "an index has no platform").remedy("write " + name + " without the brackets");
  }
  annotation.platform = image::Platform::parse(after_bracket->substr(0, after_bracket->size() - 1));
  return annotation;
}

void add_annotation_flag(const std::string& text, std::vector<Annotation>& annotations) {
  const auto [levels_and_key, value] = cut(text, '=');
  const auto [before_colon, after_colon] = cut(levels_and_key, ':');
  const std::string key = after_colon.value_or(before_colon);
  if (!value || key.empty()) throw malformed_flag("--annotation", text, "[LEVEL,...:]KEY=VALUE");

  std::vector<std::string> levels{"manifest"};
  if (after_colon && !before_colon.empty()) levels = split(before_colon, ',');
  for (const std::string& level : levels) {
    try {
      annotations.push_back(parse_annotation_level(level));
    } catch (Error& error) {
      error.prefix("--annotation " + quote(text));
      throw;
    }
    annotations.back().key = key;
    annotations.back().value = *value;
  }
}

}  // namespace

std::vector<Annotation> parse_annotation_flags(const std::vector<std::string>& texts) {
  std::vector<Annotation> annotations;
  for (const std::string& text : texts) {
    if (!text.empty()) add_annotation_flag(text, annotations);
  }
  return annotations;
}

std::vector<Annotation> take_annotation_fields(FlagFields& fields) {
  std::vector<Annotation> annotations;
  image::Annotations without_level;
  fields.take_all("annotation.", without_level);
  for (const auto& [key, value] : without_level) annotations.push_back({.key = key, .value = value});

  for (const auto& [suffix, value] : fields.take_unlisted("annotation")) {
    std::string_view level_and_key = suffix;
    const bool has_level = consume_prefix(level_and_key, "-") || suffix.starts_with('[');
    const auto [level, key] = cut(level_and_key, '.');
    if (!has_level || key.value_or("").empty()) {
      throw Error(Fault::Input, quote("annotation" + suffix) + " is not the key of an annotation")
          .remedy("write annotation.KEY=VALUE or annotation-LEVEL.KEY=VALUE");
    }
    annotations.push_back(parse_annotation_level(level));
    annotations.back().key = *key;
    annotations.back().value = value;
  }
  return annotations;
}

image::Annotations annotations_at(const std::vector<Annotation>& annotations, AnnotationLevel level,
                                  const image::Platform& platform) {
  image::Annotations selected;
  for (const Annotation& annotation : annotations) {
    const bool fits_platform =
        !annotation.platform || image::is_same_platform(*annotation.platform, platform);
    if (annotation.level == level && fits_platform) selected[annotation.key] = annotation.value;
  }
  return selected;
}

}  // namespace slipway::exporter
