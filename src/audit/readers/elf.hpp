#pragma once

// Reads ELF files for the CPU: their dynamic linking tables, and the GPU code that is embedded in them.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"
#include "gpu/code.hpp"
#include "gpu/kpack.hpp"

namespace slipway::audit {

// An undefined symbol, which another file must define.
struct ImportedSymbol {
  std::string name;
  // For a versioned symbol, the library that should define the version. Otherwise empty.
  std::string library;
};

// What the dynamic loader reads from a program or a shared library.
struct DynamicInfo {
  uint16_t machine = 0;           // e_machine, such as EM_X86_64
  bool is_program = false;        // has an interpreter, and no SONAME
  bool is_python_module = false;  // exports a PyInit_ function
  bool has_executable_stack = false;

  // libstdc++ has two ABIs for std::string. These flags tell which ABIs the exported symbols use.
  bool exports_cxx11_strings = false;
  bool exports_pre_cxx11_strings = false;

  std::string soname;
  std::string build_id;
  std::vector<std::string> needed;  // the DT_NEEDED entries, in order
  std::optional<std::string> rpath;
  std::optional<std::string> runpath;

  std::vector<uint64_t> export_hashes;  // the symbol_hash() of each defined symbol, sorted
  std::vector<ImportedSymbol> imports;  // without weak symbols, which may stay undefined

  // Symbol versions, such as GLIBC_2.34. The needed versions are listed by library.
  std::vector<std::string> defined_versions;
  std::map<std::string, std::vector<std::string>> needed_versions;

  // For a Python module: those of Knowledge::module_markers that the module's constants contain.
  std::set<std::string> markers;
};

// Exported symbols are only ever looked up, so a hash is kept in place of each name.
inline uint64_t symbol_hash(std::string_view name) { return std::hash<std::string_view>()(name); }

// What the kernel and the processor ask of an ELF file.
struct ExecutableInfo {
  uint16_t machine = 0;     // e_machine, such as EM_X86_64
  std::string interpreter;  // the dynamic loader; empty for a static program
  int x86_level = 0;        // 3 if the file records that it needs x86-64-v3; 0 if it records nothing
  // The section whose GPU code the vendor's runtime hands to the driver. Code elsewhere is not linked yet, or
  // is loaded by the library's own means.
  uint64_t modules_offset = 0;
  uint64_t modules_size = 0;
};

// What the audit knows about a binary file.
struct BinaryFacts {
  std::optional<ExecutableInfo> executable;  // set for every ELF file for a CPU
  std::optional<DynamicInfo> dynamic;        // unset for a static program or an object file
  gpu::CodeList code;
  // Set if the binary keeps its AMD GPU code in separate kpack archives.
  std::optional<gpu::KpackReference> kpack_reference;
  bool damaged = false;
};

// The file is untrusted and may hold any bytes. A malformed file gives a result with `damaged` set.
BinaryFacts read_host_elf(const Fd& file, uint64_t size);

}  // namespace slipway::audit
