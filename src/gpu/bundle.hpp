#pragma once

// AMD's offload bundles, as clang writes them: plain, or compressed in any of the three versions.

#include "gpu/code.hpp"
#include "gpu/file_bytes.hpp"

namespace slipway::gpu {

bool starts_bundle(std::string_view start);

// Bundles one after another with zeros between, as in .hip_fatbin. Of a compressed one only the list of
// entries is decompressed, and its bytes are shared among them by their plain sizes.
void read_bundles(const FileBytes& section, CodeList& code);

}  // namespace slipway::gpu
