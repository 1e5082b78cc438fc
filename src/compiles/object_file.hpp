#pragma once

// Reads the sections of a relocatable ELF file, and renames its symbols.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace slipway::compiles {

struct Section {
  std::string name;
  uint32_t type = 0;   // an SHT_* constant
  uint64_t flags = 0;  // SHF_* constants
  size_t offset = 0;   // of the content in the file
  size_t size = 0;     // 0 for a section that takes no room in the file

  std::string_view content_in(std::string_view file) const { return file.substr(offset, size); }
  // Whether the section is a container of code for GPUs, which is usually compressed.
  bool holds_gpu_code() const;
};

bool is_elf(std::string_view file);
// Whether the file is machine code for an NVIDIA GPU.
bool is_cubin(std::string_view file);

// Returns nullopt unless `file` is a well-formed 64-bit, little-endian object file.
std::optional<std::vector<Section>> sections_of(std::string_view file);

// Gives each symbol the name that `rename` returns. `file` must be one that sections_of() accepts.
void rename_symbols(std::string& file, const std::function<std::string(std::string_view)>& rename);

}  // namespace slipway::compiles
