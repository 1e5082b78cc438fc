#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gpu/code.hpp"
#include "gpu/kpack.hpp"

namespace slipway::audit {

// What the loader reads of a program or a library.
struct Linkage {
  struct Import {
    std::string name;
    std::string library;  // that its version is asked of, if it has one
  };

  uint16_t machine = 0;
  bool is_program = false;
  bool is_python_module = false;
  bool exports_new_strings = false;  // of libstdc++'s C++11 ABI
  bool exports_old_strings = false;
  std::string soname;
  std::string build_id;
  std::vector<std::string> needed;
  std::optional<std::string> rpath;
  std::optional<std::string> runpath;
  std::vector<uint64_t> exports;  // by symbol_hash, sorted
  std::vector<Import> imports;    // those that are not weak
  std::vector<std::string> versions;
  std::map<std::string, std::vector<std::string>> needed_versions;  // by library
};

inline uint64_t symbol_hash(std::string_view name) { return std::hash<std::string_view>()(name); }

struct HostElf {
  std::optional<Linkage> linkage;  // unset if it is static, or an object file
  gpu::CodeList code;
  std::optional<gpu::KpackReference> kpack;
  bool damaged = false;
};

// Any bytes will do: what cannot be read is `damaged`.
HostElf read_host_elf(const Fd& file, uint64_t size);

}  // namespace slipway::audit
