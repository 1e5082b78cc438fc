#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "image/tree.hpp"

namespace slipway::image {

constexpr size_t kTarBlock = 512;
constexpr size_t kTarEndSize = 2 * kTarBlock;  // of zeros

// The zeros that follow `size` bytes of data.
constexpr size_t tar_padding(uint64_t size) { return (kTarBlock - size % kTarBlock) % kTarBlock; }

// Appends the ustar header of a file, after a pax header if something does not fit. The bytes depend on the
// arguments alone. `path` is relative; times are cut to whole seconds. A LowerLink is written as a hard link.
void append_tar_header(std::string& out, std::string_view path, const FileInfo& info);

}  // namespace slipway::image
