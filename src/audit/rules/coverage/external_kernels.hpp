#pragma once

// Finds, for an image audit, the GPU code that AMD's libraries load from separate files.
//
// AMD libraries can keep their GPU code outside the shared library, in one of two ways:
//   - In a kernel directory, such as rocblas/library. The paths of its files name the GPUs.
//   - In kpack archives, which a section of the library refers to.

#include <optional>
#include <string>

#include "audit/inventory.hpp"

namespace slipway::audit {

// A file in a kernel directory.
struct KernelFile {
  std::string directory;                      // the kernel directory's path in the audited tree
  std::string library;                        // the library that loads the file, such as "rocBLAS"
  bool library_compiles_at_run_time = false;  // whether the library can compile a missing kernel
  // The GPU that the file's path names. A file without a target is a helper for several GPUs, and does not
  // show that the kernels of any GPU are present.
  std::optional<gpu::Target> target;
};

// Decides by the path alone. Unset if the path is in no kernel directory.
std::optional<KernelFile> match_kernel_file(const Inventory& inventory, const RootPath& path);

// Adds the code of a kernel file, whose path names `target`, to `code`.
void add_kernel_file_code(const Inventory& inventory, const image::Node& file, const gpu::Target& target,
                          gpu::CodeList& code);

// Adds the code that kpack archives hold for the library at `library_path` to `code`.
void add_kpack_code(const Inventory& inventory, const RootPath& library_path,
                    const gpu::KpackReference& reference, gpu::CodeList& code);

}  // namespace slipway::audit
