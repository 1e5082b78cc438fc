#pragma once

// The file that marks a directory as a store, Slipway's data directory, and that names the store's format.

#include "base/fd.hpp"

namespace slipway::store {

constexpr const char* kFormatFile = "format";

// Makes `root` a store if the directory is empty. Writes the format file again if a store has lost the file,
// or the end of the file. Throws if `root` has other files, or is a store of another format.
void require_store_format(const fs::path& root);

}  // namespace slipway::store
