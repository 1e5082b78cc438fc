#pragma once

// The annotations that --annotation and the keys of --output ask for, in the syntax of buildx.

#include <optional>
#include <string>
#include <vector>

#include "base/flag_fields.hpp"
#include "image/image.hpp"

namespace slipway::exporter {

// The place of an annotation.
enum class AnnotationLevel {
  Manifest,
  ManifestDescriptor,  // the manifest's entry in the index
  Index,
  IndexDescriptor,  // the index's entry in the index.json of an OCI layout
};

struct Annotation {
  AnnotationLevel level = AnnotationLevel::Manifest;
  std::optional<image::Platform> platform;  // if set, only the image of this platform is annotated
  std::string key;
  std::string value;
};

// Parses all --annotation flags, each of the form "[LEVEL,...:]KEY=VALUE". An empty flag is ignored.
std::vector<Annotation> parse_annotation_flags(const std::vector<std::string>& texts);

// Takes the keys "annotation.KEY" and "annotation-LEVEL.KEY" of an output.
std::vector<Annotation> take_annotation_fields(FlagFields& fields);

// The annotations for one level of an image. Of two annotations with one key, the later annotation wins.
image::Annotations annotations_at(const std::vector<Annotation>& annotations, AnnotationLevel level,
                                  const image::Platform& platform = {});

}  // namespace slipway::exporter
