// Decides whether a container uses the newer libcuda in its image's "compat" directory, or the host's
// libcuda.
//
// A driver's "branch" is the first number of its version: 580 for libcuda.so.580.65.06.
// A recent compat library lists the host branches that it supports in an ELF note, whose content is JSON:
//
//   {"format":1,"CUDA version":"13.2","driver":[535,570,580,590,595], ...}

#include "sandbox/gpu_access/forward_compatibility.hpp"

#include <elf.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <fstream>
#include <map>
#include <string_view>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace slipway::sandbox {
namespace {

// Returns nullopt unless `file_name` is such as libcuda.so.580.65.06.
std::optional<int> driver_branch_of(std::string_view file_name) {
  // Smaller numbers are no driver versions. Jetson and WSL call their library libcuda.so.1.1.
  constexpr int kLowestBranch = 100;
  if (!consume_prefix(file_name, "libcuda.so.")) return std::nullopt;
  const std::optional<Version> version = parse_version(file_name);
  if (!version || version->front() < kLowestBranch) return std::nullopt;
  return version->front();
}

std::optional<int> host_driver_branch(const GpuAccess& access) {
  for (const auto& [container_path, host_path] : access.files) {
    if (!container_path.name().starts_with("libcuda.so")) continue;
    if (const std::optional<int> branch = driver_branch_of(fs::canonical(host_path).filename().string())) {
      return branch;
    }
  }
  return std::nullopt;
}

// Returns zeros for whatever lies beyond the end of the file.
template <class Header>
Header read_elf_header(const Fd& file, uint64_t offset) {
  Header header{};
  if (offset < static_cast<uint64_t>(file.status().st_size)) {
    file.read_at({reinterpret_cast<char*>(&header), sizeof(header)}, offset);
  }
  return header;
}

// Returns the list of host branches in the library's note. Returns null if the library has no such list.
nlohmann::json read_supported_branches(const Fd& library) {
  struct Note {
    Elf64_Nhdr header;
    char owner[20];   // "NVIDIA Corporation", padded to a multiple of 4 bytes
    char json[1024];  // about 100 bytes are used
  };

  const auto elf = read_elf_header<Elf64_Ehdr>(library, 0);
  if (std::string_view(reinterpret_cast<const char*>(elf.e_ident), SELFMAG) != ELFMAG) return nullptr;
  for (uint64_t index = 0; index < elf.e_shnum; ++index) {
    const auto section = read_elf_header<Elf64_Shdr>(library, elf.e_shoff + index * sizeof(Elf64_Shdr));
    if (section.sh_type != SHT_NOTE) continue;

    const auto note = read_elf_header<Note>(library, section.sh_offset);
    if (!std::string_view(note.owner, sizeof(note.owner)).starts_with("NVIDIA Corporation")) continue;
    const std::string_view text =
        std::string_view(note.json, sizeof(note.json)).substr(0, note.header.n_descsz);
    const auto json = nlohmann::json::parse(cut(text, '\0').before, nullptr, /*allow_exceptions=*/false);
    if (json.contains("driver")) return json["driver"];
  }
  return nullptr;
}

// A library without a list of branches is trusted, as NVIDIA's own container runtime trusts such a library.
bool supports_host_branch(const Fd& library, int host_branch) {
  const nlohmann::json branches = read_supported_branches(library);
  return branches.is_null() || std::count(branches.begin(), branches.end(), host_branch) > 0;
}

// The directories that may hold a compat libcuda.
std::vector<RootPath> compat_directories(const ImageReader& image, const std::string& search_path) {
  std::vector<RootPath> directories;
  for (const std::string& entry : split(search_path, ':')) {
    if (entry.find("compat") != std::string::npos) directories.emplace_back(entry);
  }

  const RootPath toolkits("/usr/local");
  for (const std::string& name : image.list(toolkits)) {
    if (!name.starts_with("cuda")) continue;
    directories.push_back(toolkits / name / "compat");
    // NVIDIA's NGC images keep the libraries one level down.
    directories.push_back(toolkits / name / "compat" / "lib.real");
  }
  return directories;
}

// Text that has the model names of the container's GPUs, such as "NVIDIA GeForce RTX 4090".
std::string model_names_of_gpus(const GpuAccess& access) {
  const fs::path gpus_directory = "/proc/driver/nvidia/gpus";
  std::string names;
  for (const std::string& gpu : list_directory_if_exists(gpus_directory)) {
    // The file has lines such as "Model: NVIDIA H100" and "Device Minor: 0".
    std::map<std::string, std::string> fields;
    std::ifstream file(gpus_directory / gpu / "information");
    for (std::string line; std::getline(file, line);) {
      const auto [name, value] = cut(line, ':');
      fields[name] = trim(value.value_or(""));
    }
    if (access.files.contains(RootPath("/dev/nvidia" + fields["Device Minor"]))) names += fields["Model"];
  }

  // A sandboxed host may hide those files. nvidia-smi is the second choice, because it can take seconds.
  if (names.empty() && find_program("nvidia-smi")) return run_command({.args = {"nvidia-smi", "-L"}}).output;
  return names;
}

bool has_consumer_gpu(const GpuAccess& access) {
  const std::string names = lower(model_names_of_gpus(access));
  return names.find("geforce") != std::string::npos || names.find("titan") != std::string::npos;
}

}  // namespace

std::optional<RootPath> choose_compat_directory(const GpuAccess& access, const ImageReader& image,
                                                const std::string& search_path) {
  const std::optional<int> host_branch = host_driver_branch(access);
  if (!host_branch) return std::nullopt;

  int newest_branch = *host_branch;
  std::optional<RootPath> newest_directory;
  for (const RootPath& directory : compat_directories(image, search_path)) {
    for (const std::string& name : image.list(directory)) {
      const std::optional<int> branch = driver_branch_of(name);
      if (!branch || *branch <= newest_branch) continue;

      const std::optional<Fd> library = image.open(directory / name);
      if (!library || !supports_host_branch(*library, *host_branch)) continue;
      newest_branch = *branch;
      newest_directory = directory;
    }
  }

  if (!newest_directory || has_consumer_gpu(access)) return std::nullopt;
  return newest_directory;
}

}  // namespace slipway::sandbox
