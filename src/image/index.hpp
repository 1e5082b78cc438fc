#pragma once

// An OCI index, together with the manifests that the index lists.

#include <memory>
#include <string>
#include <vector>

#include "image/image.hpp"

namespace slipway::image {

// These annotations mark an entry of an index as the attestations of another entry, as BuildKit does.
constexpr const char* kReferenceTypeAnnotation = "vnd.docker.reference.type";
constexpr const char* kReferenceDigestAnnotation = "vnd.docker.reference.digest";

struct Index {
  Descriptor descriptor;
  // The JSON is kept byte for byte, because serialising it again could change its digest.
  std::string json;
  // The images and their attestation manifests. Each Image::manifest is the entry in the index.
  // The "layers" of an attestation manifest are in-toto statements, and its Image::config is empty.
  std::vector<Image> manifests;
};

// Whether an entry of an index is an attestation manifest.
bool is_attestation_entry(const Descriptor& entry);

// Whether two platforms differ at most in their spelling, as linux/arm64 and linux/arm64/v8 do.
bool is_same_platform(const Platform& left, const Platform& right);

// Creates an index that lists the manifests in their order.
// An entry that declares no platform gets the platform of its config.
Index make_index(std::vector<Image> manifests, Annotations annotations);

// Loads every image and attestation manifest that `root`, a manifest or an index, leads to.
// Nested indexes are flattened. Other artifacts, such as signatures, are left out. No layer is read.
std::vector<Image> load_manifests(const std::shared_ptr<BlobSource>& blobs, const Descriptor& root);

Index load_index(const std::shared_ptr<BlobSource>& blobs, const Descriptor& index);

}  // namespace slipway::image
