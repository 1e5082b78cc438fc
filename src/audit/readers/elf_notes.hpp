#pragma once

// Reads the small facts that an untrusted ELF file records about how it was built.

#include <gelf.h>

#include <set>
#include <string>
#include <string_view>

#include "gpu/file_bytes.hpp"

namespace slipway::audit {

// Whether the file asks for a stack on which code can run.
bool has_executable_stack(Elf* elf);

// The level of x86-64, from 1 to 4, that the section .note.gnu.property asks for. 0 if it asks for none.
int read_x86_level(std::string_view section);

// Those of `markers` that occur in the section.
std::set<std::string> find_markers(const gpu::FileBytes& section, const std::set<std::string>& markers);

}  // namespace slipway::audit
