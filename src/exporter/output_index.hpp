#pragma once

// Makes the OCI index of an output. An image needs an index for its attestations, and for any annotation that
// does not belong to the manifest.

#include <optional>

#include "exporter/output.hpp"
#include "image/index.hpp"

namespace slipway::exporter {

// Returns nullopt if the image needs no index.
std::optional<image::Index> index_for_image(const Output& output, const image::Image& image,
                                            const std::optional<image::Image>& attestations);

// Adds the output's annotations to an existing index. Without annotations, the index keeps its digest.
// An output that would change a manifest is an input error, because attestations name the manifest's digest.
image::Index index_for_output(const Output& output, image::Index index);

}  // namespace slipway::exporter
