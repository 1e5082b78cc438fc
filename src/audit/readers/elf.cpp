// Reads an untrusted ELF file for the CPU section by section, with libelf, to find its embedded GPU code and
// its dynamic linking tables.
//
// GPU compilers put device code into sections of the host binary:
//   .nv_fatbin, __nv_relfatbin   NVIDIA fat binaries
//   .hip_fatbin                  AMD offload bundles
//   .rocm_kpack_ref              the names of AMD kpack archives, which hold the code outside the binary
// Some libraries also keep fat binaries in ordinary data sections, so data sections are searched too.

#include "audit/readers/elf.hpp"

#include <gelf.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "audit/knowledge/knowledge.hpp"
#include "audit/readers/elf_dynamic.hpp"
#include "audit/readers/elf_notes.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "gpu/bundle.hpp"
#include "gpu/fatbin.hpp"

namespace slipway::audit {
namespace {

// In .note.gnu.build-id, the ID follows a 12-byte note header and the name "GNU\0".
constexpr uint64_t kBuildIdOffset = 16;
constexpr uint64_t kMaxBuildIdSize = 64;
// Bounds what is read of the sections that hold a path, or a few notes.
constexpr uint64_t kMaxSmallSectionSize = 4 * kKiB;

// How much of a file without usable sections is searched for signs of GPU code.
constexpr uint64_t kMarkerSearchSize = 4 * kMiB;

// Null if libelf cannot open the file.
Elf* open_with_libelf(const Fd& file) {
  static const bool is_initialized = elf_version(EV_CURRENT) != EV_NONE;
  if (!is_initialized) return nullptr;
  return elf_begin(file.get(), ELF_C_READ, nullptr);
}

// Machine code, debug information and unwind tables hold no fat binaries.
bool is_data_section(const std::string& name, const GElf_Shdr& header) {
  const bool is_executable = (header.sh_flags & SHF_EXECINSTR) != 0;
  const bool is_unwind_table = name.starts_with(".eh_frame") || name == ".gcc_except_table";
  return header.sh_type == SHT_PROGBITS && !is_executable && !is_unwind_table && !name.starts_with(".debug");
}

class ElfReader {
 public:
  ElfReader(const Fd& file, uint64_t size) : bytes_(file, size), elf_(open_with_libelf(file), elf_end) {}

  BinaryFacts read() {
    facts_.damaged = !read_file_header();
    read_sections();
    executable_.machine = file_header_.e_machine;
    facts_.executable = executable_;
    if (section_count_ == 0 || facts_.damaged) search_whole_file();

    if (!facts_.damaged && sections_.contains(SHT_DYNAMIC)) {
      DynamicInfo& dynamic = facts_.dynamic.emplace(read_dynamic_tables(elf_.get(), sections_));
      dynamic.machine = file_header_.e_machine;
      dynamic.build_id = std::move(build_id_);
      // A library such as libc has an interpreter too. The SONAME distinguishes a library from a program.
      dynamic.is_program = !executable_.interpreter.empty() && dynamic.soname.empty();
      dynamic.has_executable_stack = has_executable_stack(elf_.get());
      if (dynamic.is_python_module && constants_)
        dynamic.markers = find_markers(*constants_, knowledge().module_markers);
    }
    return std::move(facts_);
  }

 private:
  // Returns false if the file header or the section table cannot be read.
  bool read_file_header() {
    if (!elf_ || gelf_getehdr(elf_.get(), &file_header_) == nullptr) return false;
    if (elf_getshdrstrndx(elf_.get(), &section_names_index_) != 0) return false;
    if (elf_getshdrnum(elf_.get(), &section_count_) != 0) return false;

    const bool section_table_is_lost = section_count_ == 0 && file_header_.e_shoff != 0;
    const uint64_t table_size = section_count_ * file_header_.e_shentsize;
    return !section_table_is_lost && bytes_.size() >= file_header_.e_ehsize &&
           bytes_.contains(file_header_.e_shoff, table_size);
  }

  void read_sections() {
    // A crafted file can list the same bytes in any number of sections, which would take forever to search.
    const uint64_t max_total_size = 2 * bytes_.size();
    uint64_t total_size = 0;

    Elf_Scn* section = nullptr;
    while (!facts_.damaged) {
      section = elf_nextscn(elf_.get(), section);
      if (section == nullptr) break;

      const GElf_Shdr header = section_header(section);
      sections_.emplace(header.sh_type, section);
      const char* name = elf_strptr(elf_.get(), section_names_index_, header.sh_name);
      if (header.sh_type == SHT_NOBITS) continue;  // such as .bss, which has no bytes in the file

      total_size += std::min(header.sh_size, bytes_.size());
      if (total_size > max_total_size) facts_.damaged = true;
      read_section(name == nullptr ? "" : name, header);
    }
  }

  void read_section(const std::string& name, const GElf_Shdr& header) {
    const gpu::FileBytes content = bytes_.part(header.sh_offset, header.sh_size);
    const bool is_truncated = content.size() != header.sh_size && header.sh_type != SHT_NULL;
    if (is_truncated) facts_.damaged = true;

    if ((name == ".nv_fatbin" || name == ".hip_fatbin") && file_header_.e_type != ET_REL) {
      executable_.modules_offset = header.sh_offset;
      executable_.modules_size = header.sh_size;
    }
    if (name == ".nv_fatbin" || name == "__nv_relfatbin") {
      gpu::read_fatbins(content, facts_.code);
    } else if (name == ".hip_fatbin") {
      gpu::read_bundles(content, facts_.code);
    } else if (name == ".rocm_kpack_ref") {
      facts_.kpack_reference = gpu::read_kpack_reference(content);
      if (!facts_.kpack_reference) facts_.code.unreadable = gpu::Vendor::Amd;
    } else if (name == ".interp") {
      executable_.interpreter = cut(content.read(0, kMaxSmallSectionSize), '\0').before;
    } else if (name == ".note.gnu.property" && file_header_.e_machine == EM_X86_64) {
      executable_.x86_level = read_x86_level(content.read(0, kMaxSmallSectionSize));
    } else if (name == ".note.gnu.build-id") {
      build_id_ = content.read(kBuildIdOffset, kMaxBuildIdSize);
    } else if (is_data_section(name, header)) {
      if (name == ".rodata") constants_ = content;
      gpu::search_fatbins(content, facts_.code, true);
    }
  }

  // For a file that is damaged, or was stripped of its section table.
  // A damaged file may not load, so its GPU code is only recorded as unreadable. AMD code is always recorded
  // as unreadable, because bundles are read only from their section.
  void search_whole_file() {
    gpu::CodeList code = std::exchange(facts_.code, {});
    gpu::search_fatbins(bytes_, code, true);
    if (!facts_.damaged) facts_.code = code;

    const std::string prefix = bytes_.read(0, kMarkerSearchSize);
    const auto has_marker = [&](std::string_view marker) { return prefix.find(marker) != std::string::npos; };
    if (facts_.damaged) {
      const bool has_nvidia_code = code.has(gpu::Vendor::Nvidia) || has_marker("__cudaRegisterFatBinary") ||
                                   has_marker(gpu::kFatbinMagic);
      if (has_nvidia_code) facts_.code.unreadable = gpu::Vendor::Nvidia;
    }
    const bool has_amd_code = code.has(gpu::Vendor::Amd) || has_marker("__hipRegisterFatBinary") ||
                              has_marker("__CLANG_OFFLOAD_BUNDLE__\3");
    if (has_amd_code) facts_.code.unreadable = gpu::Vendor::Amd;
  }

  gpu::FileBytes bytes_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
  GElf_Ehdr file_header_{};
  size_t section_names_index_ = 0;  // of the string table that holds the sections' names
  size_t section_count_ = 0;
  SectionsByType sections_;
  ExecutableInfo executable_;
  std::optional<gpu::FileBytes> constants_;
  std::string build_id_;
  BinaryFacts facts_;
};

}  // namespace

BinaryFacts read_host_elf(const Fd& file, uint64_t size) { return ElfReader(file, size).read(); }

}  // namespace slipway::audit
