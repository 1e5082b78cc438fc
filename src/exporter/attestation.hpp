#pragma once

// Stores statements about an image, such as its provenance, in the form that BuildKit uses:
//
//   index
//     image manifest          platform linux/amd64
//     attestation manifest    platform unknown/unknown, with the image's digest in an annotation
//       in-toto statement     one "layer" for each predicate

#include <optional>
#include <string>
#include <vector>

#include "exporter/output.hpp"
#include "image/image.hpp"
#include "image/reference.hpp"
#include "store/store.hpp"

namespace slipway::exporter {

// What an attestation says about an image.
struct Predicate {
  std::string type;  // a URI, such as that of SLSA provenance
  std::string json;
};

// Writes the statements to the store, and returns the attestation manifest, in the form of image/index.hpp.
// `names` become the names of each statement's subject. Returns nullopt if there is no predicate.
std::optional<image::Image> make_attestation_manifest(store::Store& store, const Output& output,
                                                      const image::Image& image,
                                                      const std::vector<image::Reference>& names,
                                                      const std::vector<Predicate>& predicates);

// The package URL of an image, such as "pkg:docker/debian@12?platform=linux%2Famd64".
std::string package_url_of(const image::Reference& name, const image::Platform& platform);

}  // namespace slipway::exporter
