#pragma once

// Newer ROCm keeps a library's code in archives beside it, which a section of the library names.

#include <set>

#include "gpu/code.hpp"
#include "gpu/file_bytes.hpp"

namespace slipway::gpu {

struct KpackReference {
  std::string kernel_name;
  std::vector<std::string> search_paths;  // from the library's directory; @GFXARCH@ stands for the target
};

struct KpackArchive {
  std::vector<std::string> targets;
  std::set<std::string> kernel_names;
};

// Each is unset if it is damaged.
std::optional<KpackReference> read_kpack_reference(const FileBytes& section);
std::optional<KpackArchive> read_kpack_archive(const FileBytes& file);

}  // namespace slipway::gpu
