#pragma once

// Access to the files of an image layout, whether the layout is a directory or a tar archive.
//
// An OCI layout consists of these files:
//
//   oci-layout         marks the directory as a layout, and gives the format's version
//   index.json         an index that lists the images
//   blobs/sha256/HEX   each manifest, config and layer, named by its digest
//
// `docker save` writes manifest.json, either beside these files or in place of them. See docker_save.hpp.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/stream.hpp"
#include "image/image.hpp"

namespace slipway::image {

constexpr const char* kLayoutMarkerFile = "oci-layout";
constexpr const char* kLayoutIndexFile = "index.json";
constexpr const char* kDockerSaveFile = "manifest.json";
constexpr const char* kLayoutBlobDirectory = "blobs/sha256";

// The path of a blob, relative to the root of an OCI layout.
std::string blob_path(const Digest& digest);

// The regular files of a layout. Paths are relative to the layout's root. Thread-safe.
class LayoutFiles {
 public:
  virtual ~LayoutFiles() = default;

  // Returns nullopt if the layout has no regular file at `path`.
  virtual std::optional<uint64_t> size_of(const std::string& path) const = 0;
  // A missing file is an input error.
  virtual std::unique_ptr<Reader> open(const std::string& path) const = 0;

  bool contains(const std::string& path) const { return size_of(path).has_value(); }
  // Reads a whole JSON file. A file larger than kMaxDocumentSize is an input error.
  std::string read_json_text(const std::string& path) const;
};

using LayoutFilesPtr = std::shared_ptr<LayoutFiles>;

LayoutFilesPtr files_in_directory(const fs::path& directory);
// Lists the members of an uncompressed tar archive. Only the headers are read, and the data is skipped.
LayoutFilesPtr files_in_archive(Fd archive);

// Serves the blobs of a layout.
class LayoutBlobs final : public BlobSource {
 public:
  // `custom_paths` locates the blobs that are not at their blob_path().
  explicit LayoutBlobs(LayoutFilesPtr files, std::map<Digest, std::string> custom_paths = {})
      : files_(std::move(files)), custom_paths_(std::move(custom_paths)) {}

  std::unique_ptr<Reader> open(const Descriptor& blob) override;

 private:
  LayoutFilesPtr files_;
  std::map<Digest, std::string> custom_paths_;
};

}  // namespace slipway::image
