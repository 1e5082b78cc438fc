// Puts an image into an index, and applies an output's annotations to an index.

#include "exporter/output_index.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "image/documents.hpp"

namespace slipway::exporter {
namespace {

bool is_manifest_annotation(const Annotation& annotation) {
  return annotation.level == AnnotationLevel::Manifest;
}

void overwrite_annotations(image::Annotations& annotations, const image::Annotations& changes) {
  for (const auto& [key, value] : changes) annotations[key] = value;
}

image::Index make_annotated_index(const Output& output, std::vector<image::Image> manifests,
                                  image::Annotations annotations) {
  for (image::Image& image : manifests) {
    if (image::is_attestation_entry(image.manifest)) continue;
    overwrite_annotations(
        image.manifest.annotations,
        annotations_at(output.annotations, AnnotationLevel::ManifestDescriptor, image.config.platform));
  }
  overwrite_annotations(annotations, annotations_at(output.annotations, AnnotationLevel::Index));

  image::Index index = image::make_index(std::move(manifests), std::move(annotations));
  index.descriptor.annotations = annotations_at(output.annotations, AnnotationLevel::IndexDescriptor);
  return index;
}

Error changed_manifest_error(const std::string& cause) {
  return {Fault::Input, cause + " would change the digests of the images that the index lists"};
}

}  // namespace

std::optional<image::Index> index_for_image(const Output& output, const image::Image& image,
                                            const std::optional<image::Image>& attestations) {
  if (!attestations && std::ranges::all_of(output.annotations, is_manifest_annotation)) return std::nullopt;

  // An image from a layout still has the annotations that name the image in that layout.
  std::vector<image::Image> manifests{image};
  manifests.front().manifest.annotations.clear();
  if (attestations) manifests.push_back(*attestations);
  return make_annotated_index(output, std::move(manifests), {});
}

image::Index index_for_output(const Output& output, image::Index index) {
  if (output.encoding.force_compression || output.encoding.media_types != image::MediaTypes::Oci) {
    throw changed_manifest_error("force-compression=true or oci-mediatypes=false")
        .remedy(
            "give the key to the build, or take one image out of the index with slipway export --platform");
  }
  if (std::ranges::any_of(output.annotations, is_manifest_annotation)) {
    throw changed_manifest_error("an annotation of a manifest")
        .remedy("give the annotation to the build, or choose the level index or manifest-descriptor");
  }
  if (output.annotations.empty()) return index;
  return make_annotated_index(output, std::move(index.manifests),
                              image::Document::parse(index.json).annotations);
}

}  // namespace slipway::exporter
