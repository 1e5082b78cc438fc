#pragma once

// Lists the GPU code in clang's offload bundles, which are AMD's counterpart of fat binaries.
// Both plain bundles and all three versions of compressed bundles are understood.

#include <string_view>

#include "gpu/code.hpp"
#include "gpu/file_bytes.hpp"

namespace slipway::gpu {

constexpr std::string_view kPlainBundleMagic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view kCompressedBundleMagic = "CCOB";

// Reads the bundle at the start of `data` into an empty `code`, and returns its size. Unset if it is damaged.
std::optional<uint64_t> read_one_bundle(const FileBytes& data, CodeList& code);

// Whether a file that starts with these bytes is an offload bundle.
bool is_offload_bundle(std::string_view start);

// Reads a section such as .hip_fatbin, which consists of bundles and of zero padding, and adds to `code`.
// Reading stops at the first damaged bundle, which sets `code.unreadable`.
//
// The entries of a compressed bundle have no compressed sizes of their own. Each entry is given a share of
// the bundle's size, in proportion to the entry's uncompressed size.
void read_bundles(const FileBytes& section, CodeList& code);

}  // namespace slipway::gpu
