#pragma once

// The media types and annotations in the OCI manifest of a shared cache's entry. cache/backend.hpp describes
// the manifest's layers, and the entry's "record" and "head".

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "image/documents.hpp"

namespace slipway::cache {

constexpr std::string_view kRecordMediaType = "application/vnd.slipway.cache.record.v1+zstd";
// An OCI manifest must have a config. Every entry has this same config.
constexpr std::string_view kConfigMediaType = "application/vnd.slipway.cache.config.v1+json";
constexpr const char* kConfigJson = R"({"schema":1})";

// An annotation on the record's descriptor, whose value is a hash of the entry's name and head.
// With the hash, the manifest alone tells whether an entry is the expected entry.
constexpr const char* kHeadHashAnnotation = "slipway.cache.head";

// The value of kHeadHashAnnotation.
std::string head_hash(const Digest& name, std::string_view head);

// The descriptor of a blob that is in memory.
image::Descriptor describe_bytes(std::string_view media_type, std::string_view bytes);

// The annotations of the manifest itself, which only pruning (cache/prune.hpp) reads. Both are optional.
struct ManifestNotes {
  // When the entry was written, in nanoseconds since 1970. The time also gives each manifest a digest of its
  // own. A registry never overwrites a digest, so an equal manifest could not replace a corrupt manifest.
  std::optional<int64_t> written;
  // The names of the entries without which this entry is of little use, such as that of the previous step.
  std::vector<Digest> needs;

  // Malformed annotations count as absent.
  static ManifestNotes of(const image::Document& manifest);
  image::Annotations to_annotations() const;
};

}  // namespace slipway::cache
