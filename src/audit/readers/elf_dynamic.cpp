// Reads from an untrusted ELF file, with libelf, the libraries and symbols that the file needs and defines.
//
// Dynamic linking uses five tables of an ELF file:
//   SHT_DYNAMIC       tagged entries: the needed libraries, the SONAME and the search paths
//   SHT_DYNSYM        the symbols that the file defines, and the undefined symbols that it imports
//   SHT_GNU_verdef    the symbol versions that the file defines
//   SHT_GNU_verneed   for each library, the symbol versions that the file needs, each with an index
//   SHT_GNU_versym    for each symbol, the index of its version
// Names are offsets into a string table. The records of verdef and verneed form linked lists, in which each
// record gives the distance to the next.

#include "audit/readers/elf_dynamic.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "base/units.hpp"

namespace slipway::audit {
namespace {

// These limits bound the time and the memory that a crafted file can take. What exceeds a limit is ignored.
constexpr uint64_t kMaxTableSize = 256 * kMiB;
constexpr uint64_t kMaxStringMemory = 256 * kMiB;
constexpr int kMaxDynamicEntries = 10'000;
constexpr int kMaxNeededVersions = 10'000;
constexpr size_t kMaxLibraryNameSize = 256;
constexpr uint64_t kMaxRecordDistance = kMiB;
constexpr int kMaxRecordOffset = 1 << 24;

// The top bit of a versym entry marks a hidden version, and is not part of the index.
constexpr unsigned kVersionIndexMask = 0x7fff;

// The offset of the record that lies `distance` bytes after `offset`. Unset at the end of a list.
// Offsets only grow, so a list cannot loop.
std::optional<int> linked_record(int offset, uint32_t distance) {
  if (distance == 0 || distance >= kMaxRecordDistance) return std::nullopt;
  const int next_offset = offset + static_cast<int>(distance);
  if (next_offset >= kMaxRecordOffset) return std::nullopt;
  return next_offset;
}

// Null for a missing or oversized table. libelf's getters accept null, and return no entries.
Elf_Data* table_data(Elf_Scn* section) {
  if (section == nullptr || section_header(section).sh_size > kMaxTableSize) return nullptr;
  return elf_getdata(section, nullptr);
}

class DynamicTableReader {
 public:
  DynamicTableReader(Elf* elf, const SectionsByType& sections) : elf_(elf), sections_(sections) {}

  DynamicInfo read() {
    read_dynamic_section();
    read_defined_versions();
    read_needed_versions();
    read_symbols();
    return std::move(info_);
  }

 private:
  Elf_Scn* section_of_type(uint32_t type) const {
    const auto entry = sections_.find(type);
    return entry == sections_.end() ? nullptr : entry->second;
  }

  // Reads from the string table that belongs to `section`. A bad offset gives an empty string.
  std::string read_string(Elf_Scn* section, size_t offset) {
    if (string_memory_ > kMaxStringMemory) return "";
    const char* characters = elf_strptr(elf_, section_header(section).sh_link, offset);
    std::string text(characters == nullptr ? "" : characters);
    string_memory_ += text.size() + sizeof text;
    return text;
  }

  void read_dynamic_section() {
    Elf_Scn* section = section_of_type(SHT_DYNAMIC);
    Elf_Data* data = table_data(section);
    for (int i = 0; i < kMaxDynamicEntries; ++i) {
      GElf_Dyn entry{};
      if (gelf_getdyn(data, i, &entry) == nullptr || entry.d_tag == DT_NULL) break;
      switch (entry.d_tag) {
        case DT_NEEDED: info_.needed.push_back(read_string(section, entry.d_un.d_val)); break;
        case DT_SONAME: info_.soname = read_string(section, entry.d_un.d_val); break;
        case DT_RPATH: info_.rpath = read_string(section, entry.d_un.d_val); break;
        case DT_RUNPATH: info_.runpath = read_string(section, entry.d_un.d_val); break;
        default: break;
      }
    }
  }

  // The first auxiliary record of each definition holds the version's name.
  void read_defined_versions() {
    Elf_Scn* section = section_of_type(SHT_GNU_verdef);
    Elf_Data* data = table_data(section);
    std::optional<int> offset = 0;
    GElf_Verdef definition{};
    while (offset && gelf_getverdef(data, *offset, &definition) != nullptr) {
      const std::optional<int> name_offset = linked_record(*offset, definition.vd_aux);
      GElf_Verdaux name{};
      if (name_offset && gelf_getverdaux(data, *name_offset, &name) != nullptr) {
        info_.defined_versions.push_back(read_string(section, name.vda_name));
      }
      offset = linked_record(*offset, definition.vd_next);
    }
  }

  // The table is a list of libraries, and each library has a list of versions.
  void read_needed_versions() {
    Elf_Scn* section = section_of_type(SHT_GNU_verneed);
    Elf_Data* data = table_data(section);
    std::optional<int> offset = 0;
    GElf_Verneed need{};
    while (offset && gelf_getverneed(data, *offset, &need) != nullptr) {
      const std::string library = read_string(section, need.vn_file).substr(0, kMaxLibraryNameSize);
      read_versions_of_library(section, data, library, linked_record(*offset, need.vn_aux));
      offset = linked_record(*offset, need.vn_next);
    }
  }

  void read_versions_of_library(Elf_Scn* section, Elf_Data* data, const std::string& library,
                                std::optional<int> offset) {
    while (true) {
      ++version_reads_;
      if (version_reads_ >= kMaxNeededVersions) return;
      GElf_Vernaux version{};
      if (!offset || gelf_getvernaux(data, *offset, &version) == nullptr) return;

      const bool is_weak = (version.vna_flags & VER_FLG_WEAK) != 0;
      if (!is_weak) info_.needed_versions[library].push_back(read_string(section, version.vna_name));
      library_of_version_index_[version.vna_other] = library;
      offset = linked_record(*offset, version.vna_next);
    }
  }

  void read_symbols() {
    Elf_Scn* section = section_of_type(SHT_DYNSYM);
    Elf_Data* symbols = table_data(section);
    Elf_Data* version_indexes = table_data(section_of_type(SHT_GNU_versym));

    // Entry 0 of a symbol table is reserved.
    GElf_Sym symbol{};
    for (int i = 1; gelf_getsym(symbols, i, &symbol) != nullptr; ++i) {
      const int binding = GELF_ST_BIND(symbol.st_info);
      if (binding == STB_LOCAL) continue;
      std::string name = read_string(section, symbol.st_name);
      if (name.empty()) continue;

      if (symbol.st_shndx != SHN_UNDEF) {
        add_export(name);
      } else if (binding != STB_WEAK) {
        GElf_Versym version_index = 0;
        gelf_getversym(version_indexes, i, &version_index);
        const std::string& library = library_of_version_index_[version_index & kVersionIndexMask];
        info_.imports.push_back({.name = std::move(name), .library = library});
      }
    }
    std::ranges::sort(info_.export_hashes);
  }

  void add_export(const std::string& name) {
    info_.export_hashes.push_back(symbol_hash(name));
    if (name.starts_with("PyInit_")) info_.is_python_module = true;

    // In a mangled C++ name, the C++11 std::string has the namespace __cxx11.
    // The older std::string is abbreviated to "Ss", and a const reference to that type is "RKSs".
    if (!name.starts_with("_Z")) return;
    if (name.find("cxx11") != std::string::npos) info_.exports_cxx11_strings = true;
    const bool has_pre_cxx11_string = name.find("RKSs") != std::string::npos || name.ends_with("Ss");
    if (has_pre_cxx11_string) info_.exports_pre_cxx11_strings = true;
  }

  Elf* elf_;
  const SectionsByType& sections_;
  DynamicInfo info_;
  std::map<unsigned, std::string> library_of_version_index_;
  uint64_t string_memory_ = 0;
  int version_reads_ = 0;
};

}  // namespace

GElf_Shdr section_header(Elf_Scn* section) {
  GElf_Shdr header{};
  if (section == nullptr || gelf_getshdr(section, &header) == nullptr) return {};
  return header;
}

DynamicInfo read_dynamic_tables(Elf* elf, const SectionsByType& sections) {
  return DynamicTableReader(elf, sections).read();
}

}  // namespace slipway::audit
