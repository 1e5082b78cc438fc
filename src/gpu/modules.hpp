#pragma once

// Locates the "modules" in a file: the pieces of GPU code that a driver loads one at a time. A module is a
// fat binary, an offload bundle, or a whole cubin or code object.

#include <cstdint>
#include <vector>

#include "gpu/code.hpp"
#include "gpu/file_bytes.hpp"

namespace slipway::gpu {

struct Module {
  uint64_t offset = 0;
  uint64_t size = 0;
  CodeList code;
};

// Returns the intact modules anywhere in the file, in order.
std::vector<Module> find_modules(const FileBytes& file);

}  // namespace slipway::gpu
