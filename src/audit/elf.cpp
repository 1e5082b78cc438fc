#include "audit/elf.hpp"

#include <gelf.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/units.hpp"
#include "gpu/bundle.hpp"
#include "gpu/fatbin.hpp"

namespace slipway::audit {
namespace {

class ElfReader {
 public:
  ElfReader(const Fd& file, uint64_t size) : bytes_(file, size), elf_(open(file), elf_end) {}

  HostElf read() {
    GElf_Ehdr header{};
    size_t names = 0;
    size_t count = 0;
    result_.damaged = !elf_ || gelf_getehdr(elf_.get(), &header) == nullptr ||
                      elf_getshdrstrndx(elf_.get(), &names) != 0 || elf_getshdrnum(elf_.get(), &count) != 0 ||
                      (count == 0 && header.e_shoff != 0);
    std::map<uint32_t, Elf_Scn*> by_type;
    uint64_t scanned = 0;  // sections that overlap could make this take for ever
    for (Elf_Scn* section = nullptr;
         !result_.damaged && (section = elf_nextscn(elf_.get(), section)) != nullptr;) {
      const GElf_Shdr about = header_of(section);
      by_type.emplace(about.sh_type, section);
      const char* name = elf_strptr(elf_.get(), names, about.sh_name);
      if (about.sh_type != SHT_NOBITS) scanned += std::min(about.sh_size, bytes_.size());
      result_.damaged |= scanned > 2 * bytes_.size();
      read_section(name == nullptr ? "" : name, about);
    }
    if (count == 0 || result_.damaged) salvage();
    if (result_.damaged || !by_type.contains(SHT_DYNAMIC)) return std::move(result_);
    linkage_.machine = header.e_machine;
    read_dynamic(by_type[SHT_DYNAMIC]);
    read_defined_versions(by_type[SHT_GNU_verdef]);
    read_symbols(by_type[SHT_DYNSYM], by_type[SHT_GNU_versym],
                 read_needed_versions(by_type[SHT_GNU_verneed]));
    linkage_.is_program &= linkage_.soname.empty();  // libc can be run too
    result_.linkage = std::move(linkage_);
    return std::move(result_);
  }

 private:
  static Elf* open(const Fd& file) {
    static const bool ready = elf_version(EV_CURRENT) != EV_NONE;
    return ready ? elf_begin(file.get(), ELF_C_READ, nullptr) : nullptr;
  }

  static GElf_Shdr header_of(Elf_Scn* section) {
    GElf_Shdr about{};
    return section != nullptr && gelf_getshdr(section, &about) != nullptr ? about : GElf_Shdr{};
  }

  static Elf_Data* data_of(Elf_Scn* section) {
    return section == nullptr || header_of(section).sh_size > 256 * kMiB ? nullptr
                                                                         : elf_getdata(section, nullptr);
  }

  std::string text(Elf_Scn* section, size_t offset) {
    const char* found =
        spent_ > 256 * kMiB ? nullptr : elf_strptr(elf_.get(), header_of(section).sh_link, offset);
    std::string value(found == nullptr ? "" : found);
    spent_ += value.size() + sizeof value;
    return value;
  }

  // Without its tables, a file shows that it has code, but not that the code can be loaded.
  void salvage() {
    gpu::CodeList found = std::exchange(result_.code, {});
    gpu::search_fatbins(bytes_, found, true);
    if (!result_.damaged) result_.code = found;
    const std::string start = bytes_.read(0, 4 * kMiB);
    if (result_.damaged &&
        (found.has(gpu::Vendor::Nvidia) || start.find("__cudaRegisterFatBinary") != std::string::npos ||
         start.find(gpu::kFatbinMagic) != std::string::npos))
      result_.code.unreadable = gpu::Vendor::Nvidia;
    if (found.has(gpu::Vendor::Amd) || start.find("__hipRegisterFatBinary") != std::string::npos ||
        start.find("__CLANG_OFFLOAD_BUNDLE__\3") != std::string::npos)
      result_.code.unreadable = gpu::Vendor::Amd;
  }

  void read_section(const std::string& name, const GElf_Shdr& about) {
    if (about.sh_type == SHT_NOBITS) return;
    const gpu::FileBytes content = bytes_.part(about.sh_offset, about.sh_size);
    result_.damaged |= content.size() != about.sh_size && about.sh_type != SHT_NULL;
    if (name == ".nv_fatbin" || name == "__nv_relfatbin") {
      gpu::read_fatbins(content, result_.code);
    } else if (name == ".hip_fatbin") {
      gpu::read_bundles(content, result_.code);
    } else if (name == ".rocm_kpack_ref") {
      result_.kpack = gpu::read_kpack_reference(content);
      if (!result_.kpack) result_.code.unreadable = gpu::Vendor::Amd;
    } else if (name == ".interp") {
      linkage_.is_program = true;
    } else if (name == ".note.gnu.build-id") {
      linkage_.build_id = content.read(16, 64);
    } else if (about.sh_type == SHT_PROGBITS && (about.sh_flags & SHF_EXECINSTR) == 0 &&
               !name.starts_with(".debug") && !name.starts_with(".eh_frame") && name != ".gcc_except_table") {
      gpu::search_fatbins(content, result_.code, true);
    }
  }

  void read_dynamic(Elf_Scn* section) {
    Elf_Data* data = data_of(section);
    GElf_Dyn entry{};
    for (int i = 0; i < 10'000 && gelf_getdyn(data, i, &entry) != nullptr && entry.d_tag != DT_NULL; ++i) {
      if (entry.d_tag == DT_NEEDED) linkage_.needed.push_back(text(section, entry.d_un.d_val));
      if (entry.d_tag == DT_SONAME) linkage_.soname = text(section, entry.d_un.d_val);
      if (entry.d_tag == DT_RPATH) linkage_.rpath = text(section, entry.d_un.d_val);
      if (entry.d_tag == DT_RUNPATH) linkage_.runpath = text(section, entry.d_un.d_val);
    }
  }

  // Lists of versions are chained by offsets. Only those that lead forward are followed.
  static bool follow(int& offset, uint32_t step) {
    return step > 0 && step < kMiB && (offset += static_cast<int>(step)) < 1 << 24;
  }

  void read_defined_versions(Elf_Scn* section) {
    Elf_Data* data = data_of(section);
    GElf_Verdef version{};
    GElf_Verdaux name{};
    for (int at = 0; gelf_getverdef(data, at, &version) != nullptr;) {
      if (int aux = at; follow(aux, version.vd_aux) && gelf_getverdaux(data, aux, &name) != nullptr)
        linkage_.versions.push_back(text(section, name.vda_name));
      if (!follow(at, version.vd_next)) break;
    }
  }

  // The library of each version's number.
  std::map<unsigned, std::string> read_needed_versions(Elf_Scn* section) {
    std::map<unsigned, std::string> libraries;
    Elf_Data* data = data_of(section);
    GElf_Verneed need{};
    GElf_Vernaux version{};
    int budget = 10'000;
    for (int at = 0; gelf_getverneed(data, at, &need) != nullptr;) {
      const std::string library = text(section, need.vn_file).substr(0, 256);
      int aux = at;
      for (uint32_t step = need.vn_aux;
           --budget > 0 && follow(aux, step) && gelf_getvernaux(data, aux, &version) != nullptr;
           step = version.vna_next) {
        if ((version.vna_flags & VER_FLG_WEAK) == 0)
          linkage_.needed_versions[library].push_back(text(section, version.vna_name));
        libraries[version.vna_other] = library;
      }
      if (!follow(at, need.vn_next)) break;
    }
    return libraries;
  }

  void read_symbols(Elf_Scn* section, Elf_Scn* version_section, std::map<unsigned, std::string> libraries) {
    Elf_Data* data = data_of(section);
    Elf_Data* versions = data_of(version_section);
    GElf_Sym symbol{};
    for (int i = 1; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
      const int binding = GELF_ST_BIND(symbol.st_info);
      std::string name = binding == STB_LOCAL ? "" : text(section, symbol.st_name);
      if (name.empty() || (symbol.st_shndx == SHN_UNDEF && binding == STB_WEAK)) continue;
      if (symbol.st_shndx == SHN_UNDEF) {
        GElf_Versym number = 0;
        gelf_getversym(versions, i, &number);
        linkage_.imports.push_back({std::move(name), libraries[number & 0x7fff]});
        continue;
      }
      linkage_.exports.push_back(symbol_hash(name));
      linkage_.is_python_module |= name.starts_with("PyInit_");
      if (!name.starts_with("_Z")) continue;
      linkage_.exports_new_strings |= name.find("cxx11") != std::string::npos;
      linkage_.exports_old_strings |= name.find("RKSs") != std::string::npos || name.ends_with("Ss");
    }
    std::ranges::sort(linkage_.exports);
  }

  gpu::FileBytes bytes_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
  HostElf result_;
  Linkage linkage_;
  size_t spent_ = 0;
};

}  // namespace

HostElf read_host_elf(const Fd& file, uint64_t size) { return ElfReader(file, size).read(); }

}  // namespace slipway::audit
