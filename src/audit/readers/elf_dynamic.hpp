#pragma once

// The part of the ELF reader that parses the dynamic linking tables.

#include <gelf.h>

#include <cstdint>
#include <map>

#include "audit/readers/elf.hpp"

namespace slipway::audit {

// The first section of each type, such as SHT_DYNAMIC.
using SectionsByType = std::map<uint32_t, Elf_Scn*>;

// All zeros if `section` is null, or its header cannot be read.
GElf_Shdr section_header(Elf_Scn* section);

// Reads the dynamic section, the symbol versions and the dynamic symbols. A missing table counts as empty.
// The caller fills in `machine`, `is_program` and `build_id`, which come from other parts of the file.
DynamicInfo read_dynamic_tables(Elf* elf, const SectionsByType& sections);

}  // namespace slipway::audit
