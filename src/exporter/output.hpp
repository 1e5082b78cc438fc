#pragma once

#include <string_view>
#include <vector>

#include "base/fd.hpp"
#include "image/compression.hpp"
#include "image/manifest.hpp"
#include "image/reference.hpp"

namespace slipway::exporter {

enum class OutputType {
  Image,      // into the store; also type=docker with no dest, and with `push` type=registry
  Oci,        // an OCI layout
  Docker,     // the same with what `docker load` needs
  Local,      // the files, in a directory
  Tar,        // the files, in an archive
  Squashfs,   // the files, with what Apptainer and enroot need to start them
  CacheOnly,  // nothing
};

// All that decides an image's bytes, apart from its files, config and annotations.
struct Encoding {
  image::Codec codec;
  bool force_compression = false;  // base layers are converted too
  image::MediaTypes media_types = image::MediaTypes::Oci;
  bool rewrite_timestamp = true;  // SOURCE_DATE_EPOCH clamps the times of files

  bool operator==(const Encoding&) const = default;
};

struct Output {
  OutputType type = OutputType::Image;
  fs::path dest;         // "-" is standard output
  bool archive = false;  // `dest` is a tar archive, not a directory
  std::vector<image::Reference> names;
  bool push = false;
  bool by_digest = false;  // pushed without a tag
  bool insecure = false;   // pushed without a trusted certificate, or without TLS
  Encoding encoding;
  image::Annotations annotations;  // of the manifest

  bool is_image() const {
    return type == OutputType::Image || type == OutputType::Oci || type == OutputType::Docker;
  }
  bool is_stdout() const { return dest == "-"; }
};

// The value of -o, as buildx spells it. What is unknown or does not apply is an input error that names it.
Output parse_output(std::string_view csv);

}  // namespace slipway::exporter
