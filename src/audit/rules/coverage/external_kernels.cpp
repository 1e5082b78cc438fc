// Finds the GPU code that AMD's libraries keep in separate files. Kernel directories, such as
// rocblas/library, are recognised by their paths. ROCm's kpack archives are found through the search paths
// that a library records.

#include "audit/rules/coverage/external_kernels.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <set>
#include <span>
#include <vector>

#include "base/text.hpp"

namespace slipway::audit {
namespace {

struct KernelDirectoryLayout {
  const char* library;
  RE2 path_pattern;  // captures the directory, and then the file's path within the directory
  bool compiles_at_run_time = false;
};

std::span<const KernelDirectoryLayout> kernel_directory_layouts() {
  static const KernelDirectoryLayout layouts[] = {
      {.library = "rocBLAS", .path_pattern = RE2(R"((.*/rocblas/(?:[^/]+/)?library)(/.+))")},
      {.library = "hipBLASLt", .path_pattern = RE2(R"((.*/hipblaslt/(?:[^/]+/)?library)(/.+))")},
      {.library = "hipSPARSELt", .path_pattern = RE2(R"((.*/hipsparselt/library)(/.+))")},
      {.library = "MIOpen", .path_pattern = RE2(R"((.*/miopen/db)(/.+\.kdb))"), .compiles_at_run_time = true},
      {.library = "AOTriton", .path_pattern = RE2(R"((.*/aotriton\.images)(/.+))")},
      {.library = "AITER", .path_pattern = RE2(R"((.*/hsa)(/gfx\w+/.+\.co))"), .compiles_at_run_time = true},
  };
  return layouts;
}

// MIOpen may append the number of compute units to the GPU's name: gfx942130.kdb is for gfx942.
// So the first digit decides where the name ends: gfx1... has four characters after "gfx", and the others
// have three. An "x" stands for any digit, as in gfx11xx.
std::optional<gpu::Target> amd_target_in_path(const std::string& path) {
  static const RE2 pattern(R"((gfx(?:\d+(?:-\d)?-generic|1[0-9a-fx]{3}|[6-9][0-9a-fx]{2}))"  // processor
                           R"((?:[-:](?:xnack|sramecc)[+-])*))");                            // features
  std::string name;
  if (!RE2::PartialMatch(path, pattern, &name)) return std::nullopt;
  return gpu::amd_target(name);
}

// Every path that a kpack search path can stand for. The placeholder @GFXARCH@ stands for a GPU.
// The GPUs are taken from the names in the image, so that the archives of unknown GPUs are found too.
std::set<RootPath> possible_archive_paths(const Inventory& inventory, const RootPath& library_directory,
                                          const std::string& search_path) {
  constexpr std::string_view kPlaceholder = "@GFXARCH@";
  const size_t placeholder_start = search_path.find(kPlaceholder);
  if (placeholder_start == std::string::npos) return {library_directory.resolve(search_path)};

  // The placeholder is in the middle of a name: PARENT/PREFIX@GFXARCH@SUFFIX/REST.
  const fs::path head = search_path.substr(0, placeholder_start);
  const std::string prefix = head.filename();
  const std::string suffix = cut(search_path.substr(placeholder_start + kPlaceholder.size()), '/').before;
  const image::NodePtr parent = inventory.find(library_directory.resolve(head.parent_path().string()));
  if (!parent) return {};

  std::set<RootPath> paths;
  for (const auto& [name, child] : parent->children) {
    std::string_view target = name;
    if (!consume_prefix(target, prefix) || !target.ends_with(suffix)) continue;
    target.remove_suffix(suffix.size());
    if (!target.starts_with("gfx")) continue;
    paths.insert(library_directory.resolve(replace_all(search_path, kPlaceholder, target)));
  }
  return paths;
}

void add_archive_code(const Inventory& inventory, const image::Node& file, const std::string& kernel_name,
                      gpu::CodeList& code) {
  const FileFacts* facts = inventory.facts_of(file);
  if (facts == nullptr || !facts->kpack_archive) {
    code.unreadable = gpu::Vendor::Amd;
    return;
  }
  const gpu::KpackArchive& archive = *facts->kpack_archive;
  if (!archive.kernel_names.contains(kernel_name)) return;

  // The sizes of an archive's entries are not read. Each target and kernel name gets an equal share.
  for (const std::string& target : archive.targets) {
    const uint64_t bytes = file.info.size / archive.targets.size() / archive.kernel_names.size();
    code.add({.target = gpu::amd_target(target)}, bytes);
  }
}

}  // namespace

std::optional<KernelFile> match_kernel_file(const Inventory& inventory, const RootPath& path) {
  // The audited directory may itself be rocblas/ or lie inside it. So its host path is matched too.
  const std::string host_root = inventory.is_system() ? "" : inventory.directory.string();
  const std::string full_path = host_root + path.str();

  // This function runs for every file, and this test spares most files the regular expressions.
  const bool may_match =
      full_path.find("gfx") != std::string::npos || full_path.find("/library/") != std::string::npos;
  if (!may_match) return std::nullopt;

  for (const KernelDirectoryLayout& layout : kernel_directory_layouts()) {
    std::string directory;
    std::string path_in_directory;
    if (!RE2::FullMatch(full_path, layout.path_pattern, &directory, &path_in_directory)) continue;

    directory.erase(0, host_root.size());
    return KernelFile{.directory = RootPath(directory).str(),
                      .library = layout.library,
                      .library_compiles_at_run_time = layout.compiles_at_run_time,
                      .target = amd_target_in_path(path_in_directory)};
  }
  return std::nullopt;
}

void add_kernel_file_code(const Inventory& inventory, const image::Node& file, const gpu::Target& target,
                          gpu::CodeList& code) {
  const FileFacts* facts = inventory.facts_of(file);
  const bool has_unreadable_code = facts != nullptr && facts->code.unreadable;
  if (has_unreadable_code || file.info.size == 0) code.unreadable = gpu::Vendor::Amd;

  // Many kernel files are in a library's own format. For those files, the target in the path is trusted.
  if (facts != nullptr && !facts->code.empty()) {
    code.add(facts->code);
  } else if (file.info.size > 0) {
    code.add({.target = target}, file.info.size);
  }
}

void add_kpack_code(const Inventory& inventory, const RootPath& library_path,
                    const gpu::KpackReference& reference, gpu::CodeList& code) {
  // If the image sets ROCM_KPACK_PATH, that variable replaces the library's own search paths.
  std::vector<std::string> search_paths = inventory.split_variable("ROCM_KPACK_PATH");
  if (search_paths.empty()) search_paths = reference.search_paths;

  // KpackArchive lists kernel names without their "#NUMBER" suffix.
  const std::string kernel_name = cut(reference.kernel_name, '#').before;
  for (const std::string& search_path : search_paths) {
    for (const RootPath& path : possible_archive_paths(inventory, library_path.parent(), search_path)) {
      const image::NodePtr file = inventory.find(path);
      if (file) add_archive_code(inventory, *file, kernel_name, code);
    }
  }
}

}  // namespace slipway::audit
