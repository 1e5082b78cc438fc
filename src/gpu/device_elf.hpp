#pragma once

// Reads the target of a standalone GPU ELF file: an NVIDIA cubin, or an AMD code object.

#include <cstdint>
#include <string_view>

#include "gpu/code.hpp"

namespace slipway::gpu {

constexpr std::string_view kElfMagic = "\177ELF";

// Adds the file to `code`, given the file's first 64 bytes and the file's size.
// A truncated file, or a file for an unknown processor, sets `code.unreadable`.
// Returns false, and leaves `code` alone, if the file is not an ELF file for a GPU.
bool read_device_elf(std::string_view header, uint64_t file_size, CodeList& code);

}  // namespace slipway::gpu
