#pragma once

// The programs that the compile cache knows. The results of these programs depend only on their arguments,
// on known environment variables, and on the files that they read.

#include <string_view>

namespace slipway::compiles {

enum class Tool {
  Unknown,
  // Compilers, as a build system calls them.
  Gcc,
  Clang,  // also behind hipcc and amdclang, which only start clang
  Nvcc,
  Rustc,
  // Phases of a compiler, whose results are worth caching on their own.
  Cc1,     // GCC's compiler proper, which writes assembly
  Cudafe,  // nvcc's front end for host code
  Cicc,    // nvcc's compiler of device code, which writes PTX for one GPU target
  Ptxas,   // turns PTX into machine code
  // Programs that are only ever cached as a part of their caller.
  Helper,  // assemblers, linkers and bundlers
  Shell,   // nvcc starts each phase through sh
};

// Recognises a program by its file name. Symlinks in `path` must be resolved already.
Tool tool_at(std::string_view path);

// Whether a call of the tool may have a cached result.
bool has_cached_calls(Tool tool);

}  // namespace slipway::compiles
