// Writes and reads the annotations in the manifest of a shared cache's entry.

#include "cache/entry_manifest.hpp"

#include <string>

#include "base/text.hpp"

namespace slipway::cache {
namespace {

constexpr const char* kWrittenAnnotation = "slipway.cache.written";  // a decimal number
constexpr const char* kNeedsAnnotation = "slipway.cache.needs";      // digests, separated by commas

}  // namespace

std::string head_hash(const Digest& name, std::string_view head) {
  return KeyHasher("entry").add("name", name).add("head", head).finish().hex();
}

image::Descriptor describe_bytes(std::string_view media_type, std::string_view bytes) {
  return {.media_type = std::string(media_type), .digest = Digest::of(bytes), .size = bytes.size()};
}

ManifestNotes ManifestNotes::of(const image::Document& manifest) {
  image::Annotations annotations = manifest.annotations;
  ManifestNotes notes{.written = parse_number<int64_t>(annotations[kWrittenAnnotation])};
  for (const std::string& text : split(annotations[kNeedsAnnotation], ',')) {
    if (const std::optional<Digest> name = Digest::try_parse(text)) notes.needs.push_back(*name);
  }
  return notes;
}

image::Annotations ManifestNotes::to_annotations() const {
  image::Annotations annotations;
  if (written) annotations[kWrittenAnnotation] = std::to_string(*written);

  std::vector<std::string> names;
  for (const Digest& name : needs) names.push_back(name.str());
  if (!names.empty()) annotations[kNeedsAnnotation] = join(names, ",");
  return annotations;
}

}  // namespace slipway::cache
