#pragma once

// Opens what `slipway audit` and `slipway diff` examine: an image or a directory.

#include <string>

#include "audit/report.hpp"

namespace slipway::cli {

// Lists the files of `subject`, which may be:
//   - an image name, which is looked up in the store (Slipway's local images) and then in its registry
//   - an image with a transport, such as oci:DIR, or the path of an image archive or OCI layout
//   - any other directory, such as a root file system or a Python virtual environment
//
// If `subject` names both an image in the store and a path, the image wins and a warning is printed.
// Such a path is usually the directory with the image's sources.
// Layers that `known` has too are not read again.
audit::Inventory inventory_of(const std::string& subject, audit::Hashing hashing,
                              const audit::Inventory* known = nullptr);

// Exactly one member is set.
struct ResolvedSubject {
  fs::path directory;  // may be an OCI layout
  fs::path archive;
  std::string image;

  bool is_plain_directory() const;
  // For any other subject: a name as `slipway run` takes it.
  std::string image_name() const;
};

// Tells the same kinds of subject apart as inventory_of(), without reading any.
ResolvedSubject resolve_subject(const std::string& subject);

// The config of an image, an OCI layout or an archive. Reads no layer.
image::Config config_of_image(const std::string& name);

}  // namespace slipway::cli
