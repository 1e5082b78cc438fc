// Reads and patches the section table and the symbol table of an object file.
// Every offset is checked, since the file may come from a damaged cache.

#include "compiles/object_file.hpp"

#include <elf.h>

#include <cstring>

namespace slipway::compiles {
namespace {

template <class Struct>
std::optional<Struct> struct_at(std::string_view file, uint64_t offset) {
  if (offset > file.size() || file.size() - offset < sizeof(Struct)) return std::nullopt;
  Struct value;
  std::memcpy(&value, file.data() + offset, sizeof value);
  return value;
}

template <class Struct>
void put_struct(std::string& file, uint64_t offset, const Struct& value) {
  std::memcpy(file.data() + offset, &value, sizeof value);
}

std::string_view string_at(std::string_view table, uint64_t offset) {
  if (offset >= table.size()) return {};
  table.remove_prefix(offset);
  return table.substr(0, table.find('\0'));
}

struct SectionTable {
  uint64_t offset = 0;
  std::vector<Elf64_Shdr> headers;
  size_t names_index = 0;
};

std::optional<SectionTable> read_section_table(std::string_view file) {
  const std::optional<Elf64_Ehdr> header = struct_at<Elf64_Ehdr>(file, 0);
  if (!is_elf(file) || !header || header->e_type != ET_REL) return std::nullopt;
  if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB) return std::nullopt;
  const std::optional<Elf64_Shdr> first = struct_at<Elf64_Shdr>(file, header->e_shoff);
  if (!first) return std::nullopt;

  // Numbers that do not fit into the file's header are in the first section's header.
  const uint64_t count = header->e_shnum != 0 ? header->e_shnum : first->sh_size;
  SectionTable table{.offset = header->e_shoff, .names_index = header->e_shstrndx};
  if (header->e_shstrndx == SHN_XINDEX) table.names_index = first->sh_link;
  if (table.names_index >= count) return std::nullopt;

  for (uint64_t i = 0; i < count; ++i) {
    std::optional<Elf64_Shdr> section = struct_at<Elf64_Shdr>(file, table.offset + i * sizeof(Elf64_Shdr));
    if (!section) return std::nullopt;
    if (section->sh_type == SHT_NOBITS || section->sh_type == SHT_NULL) {
      section->sh_offset = 0;
      section->sh_size = 0;
    }
    if (section->sh_offset > file.size() || section->sh_size > file.size() - section->sh_offset)
      return std::nullopt;
    table.headers.push_back(*section);
  }
  return table;
}

}  // namespace

bool Section::holds_gpu_code() const {
  return name == ".nv_fatbin" || name == "__nv_relfatbin" || name == ".hip_fatbin";
}

bool is_elf(std::string_view file) { return file.starts_with(ELFMAG); }

bool is_cubin(std::string_view file) {
  const std::optional<Elf64_Ehdr> header = struct_at<Elf64_Ehdr>(file, 0);
  return is_elf(file) && header && header->e_machine == EM_CUDA;
}

std::optional<std::vector<Section>> sections_of(std::string_view file) {
  const std::optional<SectionTable> table = read_section_table(file);
  if (!table) return std::nullopt;

  const Elf64_Shdr& names_header = table->headers[table->names_index];
  const std::string_view names = file.substr(names_header.sh_offset, names_header.sh_size);
  std::vector<Section> sections;
  for (const Elf64_Shdr& header : table->headers) {
    sections.push_back({.name = std::string(string_at(names, header.sh_name)),
                        .type = header.sh_type,
                        .flags = header.sh_flags,
                        .offset = header.sh_offset,
                        .size = header.sh_size});
  }
  return sections;
}

// A name in a string table may share its end with other names, so no name is changed in place.
// The new names are added to a copy of the table, which goes to the end of the file.
void rename_symbols(std::string& file, const std::function<std::string(std::string_view)>& rename) {
  const SectionTable table = read_section_table(file).value();
  for (const Elf64_Shdr& symbols : table.headers) {
    if (symbols.sh_type != SHT_SYMTAB || symbols.sh_link >= table.headers.size()) continue;
    Elf64_Shdr names_header = table.headers[symbols.sh_link];
    std::string names = file.substr(names_header.sh_offset, names_header.sh_size);

    for (uint64_t i = 0; i < symbols.sh_size / sizeof(Elf64_Sym); ++i) {
      const uint64_t offset = symbols.sh_offset + i * sizeof(Elf64_Sym);
      Elf64_Sym symbol = struct_at<Elf64_Sym>(file, offset).value();
      const std::string new_name = rename(string_at(names, symbol.st_name));
      if (new_name == string_at(names, symbol.st_name)) continue;

      symbol.st_name = static_cast<Elf64_Word>(names.size());
      names += new_name + '\0';
      put_struct(file, offset, symbol);
    }
    if (names.size() == names_header.sh_size) continue;

    names_header.sh_offset = file.size();
    names_header.sh_size = names.size();
    put_struct(file, table.offset + symbols.sh_link * sizeof(Elf64_Shdr), names_header);
    file += names;
  }
}

}  // namespace slipway::compiles
