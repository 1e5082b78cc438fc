// Works out for which GPUs a kernel directory has code.
//
// rocBLAS and hipBLASLt first read an index for the GPU, and then the kernels that the index lists. They
// abort if either is missing. So a GPU counts only if the directory has both.

#include "audit/rules/coverage/kernel_directories.hpp"

#include <re2/re2.h>

#include "audit/lines.hpp"

namespace slipway::audit {
namespace {

// Such a file describes kernels, and holds none.
bool is_kernel_description(const std::string& file_name) {
  return file_name.find(".dat") != std::string::npos || file_name.ends_with(".yaml") ||
         file_name.ends_with(".txt");
}

}  // namespace

// MIOpen may append the number of compute units to the GPU's name: gfx942130.kdb is for gfx942.
// So the first digit decides where the name ends: gfx1... has four characters after "gfx", and the others
// have three. An "x" stands for any digit, as in gfx11xx.
std::vector<gpu::Target> amd_targets_in_path(const std::string& path) {
  static const RE2 pattern(R"((gfx(?:\d+(?:-\d)?-generic|1[0-9a-fx]{3}|[6-9][0-9a-fx]{2}))"  // processor
                           R"((?:[-:](?:xnack|sramecc)[+-])*))");                            // features
  std::vector<gpu::Target> targets;
  re2::StringPiece rest(path);
  std::string name;
  while (RE2::FindAndConsume(&rest, pattern, &name)) targets.push_back(gpu::amd_target(name));
  return targets;
}

KernelDirectories::KernelDirectories(const Inventory& inventory) : inventory_(inventory) {
  for (const PackageKnowledge& known : knowledge().packages) {
    if (!known.kernel_directory) continue;
    layouts_.emplace_back(&known, std::nullopt);
    const std::string chosen = inventory.variable(known.kernel_directory->variable);
    if (!chosen.empty() && !has_nul_byte(chosen))
      layouts_.back().second = inventory.resolve(RootPath(chosen));
  }
}

std::optional<KernelFile> KernelDirectories::locate(const RootPath& path) const {
  // The audited directory may itself be rocblas/ or lie inside it. So its host path is matched too.
  const std::string host_root = inventory_.is_system() ? "" : inventory_.directory.string();
  const std::string full_path = host_root + path.str();
  // This function runs for every file, and this test spares most files the regular expressions.
  const bool may_match =
      full_path.find("gfx") != std::string::npos || full_path.find("/library/") != std::string::npos;

  for (const auto& [known, chosen_directory] : layouts_) {
    if (chosen_directory && chosen_directory->contains(path.parent())) {
      return KernelFile{known, *chosen_directory, path.str().substr(chosen_directory->str().size())};
    }
    if (!may_match) continue;

    const KernelDirectoryLayout& layout = known->kernel_directory.value();
    KernelFile file{.knowledge = known};
    std::string directory;
    if (!RE2::FullMatch(full_path, *layout.pattern, &directory, &file.path_in_directory)) {
      file.is_tuning =
          layout.tuning && RE2::FullMatch(full_path, *layout.tuning, &directory, &file.path_in_directory);
      if (!file.is_tuning) continue;
    }
    file.directory = RootPath(directory.erase(0, host_root.size()));
    return file;
  }
  return std::nullopt;
}

bool KernelDirectories::add(const RootPath& path, const image::Node& file) {
  const std::optional<KernelFile> located = locate(path);
  if (!located || located->is_tuning) return false;
  add_to(*located, path, file);
  return true;
}

void KernelDirectories::add_to(const KernelFile& located, const RootPath& path, const image::Node& file) {
  const PackageKnowledge& known = *located.knowledge;
  const RootPath& directory = located.directory;
  const KernelDirectoryLayout& layout = known.kernel_directory.value();
  Contents& contents = directories_[directory];
  if (contents.directory.knowledge == nullptr) {
    contents.directory.unit.path = directory.str();
    contents.directory.unit.kernel_library = layout.name;
    contents.directory.first_file = path;
    contents.directory.knowledge = &known;
  }

  const FileFacts* facts = inventory_.facts_of(file);
  const bool has_readable_code = facts != nullptr && !facts->code.empty();
  const bool is_index = layout.index && RE2::FullMatch(path.name(), *layout.index);
  const std::vector<gpu::Target> targets = amd_targets_in_path(located.path_in_directory);
  if (targets.empty()) {
    if (is_index) contents.has_common_index = true;
    if (has_readable_code) contents.directory.unit.shared_files[path.str()] = facts->code;
    return;
  }

  ProcessorFiles& files = contents.by_processor[targets.front().processor];
  if (is_index) files.has_index = true;
  if (!is_kernel_description(path.name())) files.has_kernels = true;
  if (file.info.size == 0) {
    files.code.unreadable = gpu::Vendor::Amd;
  } else if (has_readable_code) {
    files.code.add(facts->code);
  } else {
    // Many kernel files are in a library's own format. For those files, the target in the path is trusted.
    files.code.add({.target = targets.front()}, file.info.size);
  }
}

std::vector<KernelDirectory> KernelDirectories::take() {
  std::vector<KernelDirectory> result;
  for (auto& [path, contents] : directories_) {
    const KernelDirectoryLayout& layout = contents.directory.knowledge->kernel_directory.value();
    CodeUnit& unit = contents.directory.unit;
    for (const auto& [processor, files] : contents.by_processor) {
      const bool is_complete = files.has_kernels && (files.has_index || contents.has_common_index);
      if (!layout.index || is_complete) unit.code.add(files.code);
    }
    if (!unit.code.empty() || layout.required) result.push_back(std::move(contents.directory));
  }
  return result;
}

}  // namespace slipway::audit
