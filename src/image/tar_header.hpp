#pragma once

// Writes the headers of tar archives.
//
// A tar archive is a series of 512-byte blocks. Each file has a header, followed by its data, which is padded
// with zeros to a whole block. Two blocks of zeros end the archive.

#include <cstdint>
#include <string>
#include <string_view>

#include "image/tree.hpp"

namespace slipway::image {

constexpr size_t kTarBlockSize = 512;
constexpr size_t kTarEndMarkerSize = 2 * kTarBlockSize;

// The number of zero bytes that must follow `data_size` bytes of data.
constexpr size_t tar_padding(uint64_t data_size) {
  return (kTarBlockSize - data_size % kTarBlockSize) % kTarBlockSize;
}

// Appends a file's ustar header to `out`. If a value does not fit that header, a pax header is written first.
// The bytes depend only on the arguments, so archives are reproducible.
//
// `path` must be relative. The mtime is rounded down to whole seconds.
// To write a hard link, pass the type FileType::HardLinkToLower, with the linked path in `info.target`.
void append_tar_header(std::string& out, std::string_view path, const FileInfo& info);

}  // namespace slipway::image
