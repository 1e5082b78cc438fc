#pragma once

// The outputs of a build, as requested with -o or --output. docs/images.md lists the types and their keys.

#include <string_view>
#include <vector>

#include "base/fd.hpp"
#include "exporter/annotations.hpp"
#include "image/compression.hpp"
#include "image/manifest.hpp"
#include "image/reference.hpp"

namespace slipway::exporter {

enum class OutputType {
  // An image in the store, Slipway's local directory of images. type=docker without a dest is
  // parsed as this type.
  // type=registry is parsed as this type too, with `push` set.
  Image,
  // An OCI layout.
  Oci,
  // An OCI layout, with the additional file that `docker load` needs.
  Docker,
  // The root file system, in a directory.
  Local,
  // The root file system, in a tar archive.
  Tar,
  // The root file system, in a SquashFS image that Apptainer and enroot can run.
  Squashfs,
  // No output. The build only fills the cache.
  CacheOnly,
};

// The settings that determine the bytes of an image, other than its files, its config and its annotations.
// Outputs with equal encodings share their layers.
struct Encoding {
  image::Codec codec;
  // If true, base layers that use another compression are recompressed.
  bool force_compression = false;
  image::MediaTypes media_types = image::MediaTypes::Oci;
  // If true, file mtimes later than SOURCE_DATE_EPOCH are set to SOURCE_DATE_EPOCH.
  bool rewrite_timestamp = true;

  bool operator==(const Encoding&) const = default;
};

// The value of `dest` that means standard output.
constexpr const char* kStdoutDest = "-";

struct Output {
  OutputType type = OutputType::Image;
  // Empty for the types Image and CacheOnly.
  fs::path dest;
  // If true, `dest` is a single file or a stream. If false, `dest` is a directory.
  bool archive = false;
  std::vector<image::Reference> names;
  bool push = false;
  // If true, the push sets no tag.
  bool by_digest = false;
  // If true, the push accepts any TLS certificate, and plain HTTP.
  bool insecure = false;
  Encoding encoding;
  std::vector<Annotation> annotations;
  // If true, an attestation manifest is an OCI artifact, which names the image as its subject.
  bool oci_artifact = false;

  bool is_layout() const { return type == OutputType::Oci || type == OutputType::Docker; }
  // Whether the output has a manifest, a config and layers.
  bool is_image() const { return type == OutputType::Image || is_layout(); }
  bool is_stdout() const { return dest == kStdoutDest; }
};

// Parses the value of --output, which has the syntax of `docker buildx build --output`.
// A key that is unknown, or does not apply to the output's type, is an input error that names the key.
Output parse_output(std::string_view flag_value);

// Adds the annotations of --annotation to an image output. The output's own annotations take precedence.
void add_annotations(Output& output, const std::vector<Annotation>& annotations);

}  // namespace slipway::exporter
