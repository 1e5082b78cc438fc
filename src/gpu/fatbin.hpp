#pragma once

// NVIDIA's fat binaries. The format is not published, so every length is checked, and what is not understood
// is reported as unreadable.
//
// A container is a 16-byte header (magic, version, header size, the size of what follows) and entries that
// fill it exactly. An entry's header, of 64 bytes or more, gives its kind, size, SM number and flags, which
// is all that is needed here: no payload is decompressed.

#include "gpu/code.hpp"
#include "gpu/file_bytes.hpp"

namespace slipway::gpu {

constexpr std::string_view kFatbinMagic{"\x50\xED\x55\xBA\x01\x00\x10\x00", 8};

// Containers one after another, as in .nv_fatbin.
void read_fatbins(const FileBytes& section, CodeList& code);
// Containers anywhere among other data. Only one that is whole counts.
void search_fatbins(const FileBytes& data, CodeList& code, bool embedded);

// From the start of an ELF file whose machine is NVIDIA's or AMD's. False for any other.
bool read_device_elf(std::string_view header, uint64_t size, CodeList& code);

}  // namespace slipway::gpu
