#pragma once

// Reads ROCm's kpack archives of GPU code, and the references to them in libraries.
//
// Newer releases of ROCm move a library's GPU code out of the library, into .kpack archives that are
// installed nearby. The library's .rocm_kpack_ref section says where to look for the archives.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gpu/code.hpp"
#include "gpu/file_bytes.hpp"

namespace slipway::gpu {

// The content of a library's .rocm_kpack_ref section.
struct KpackReference {
  // The name under which an archive lists the library's code.
  std::string kernel_name;
  // Paths of archives, relative to the library's directory. In a path, @GFXARCH@ stands for a target.
  std::vector<std::string> search_paths;
};

// The index of a .kpack archive.
struct KpackArchive {
  // Such as "gfx942".
  std::vector<std::string> targets;
  // The names of the libraries whose code is in the archive, without their "#<number>" suffixes.
  std::set<std::string> kernel_names;
};

// Returns nullopt if the section is damaged.
std::optional<KpackReference> read_kpack_reference(const FileBytes& section);

// Returns nullopt if the archive is damaged, or has an unknown version. The caller checks the magic number.
std::optional<KpackArchive> read_kpack_archive(const FileBytes& file);

}  // namespace slipway::gpu
