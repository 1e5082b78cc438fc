#pragma once

// Newer ROCm keeps a library's GPU code in kpack archives, which a section of the library refers to.

#include "audit/inventory.hpp"

namespace slipway::audit {

// Adds the code that kpack archives hold for the library at `library_path` to `code`.
void add_kpack_code(const Inventory& inventory, const RootPath& library_path,
                    const gpu::KpackReference& reference, gpu::CodeList& code);

}  // namespace slipway::audit
