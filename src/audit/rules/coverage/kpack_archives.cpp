// Finds the GPU code that an AMD library keeps in kpack archives, through the search paths that the library
// records.

#include "audit/rules/coverage/kpack_archives.hpp"

#include <set>
#include <vector>

#include "base/text.hpp"

namespace slipway::audit {
namespace {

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
