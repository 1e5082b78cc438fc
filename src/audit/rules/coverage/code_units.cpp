// Walks an audited image or directory and collects its "code units", the things whose GPU support is checked.
// A unit is a file with GPU code, a kernel directory (from which a library such as rocBLAS loads separate
// files for each GPU), or a Python package that compiles its kernels at run time.

#include "audit/rules/coverage/code_units.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "audit/rules/coverage/external_kernels.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

// These files say nothing about the GPUs that an installed package runs on.
bool is_excluded_from_coverage(const RootPath& path) {
  static const RE2 pattern(R"(-packages/[^/]+/(?:.*/)?(?:tests?|samples|examples)/)"  // test data
                           R"(|triton/backends/nvidia/)"                  // NVIDIA's tools, bundled by Triton
                           R"(|/\.cache/(?:uv|pip)/|conda[^/]*/pkgs/)");  // installers' caches
  return RE2::PartialMatch(path.str(), pattern);
}

// Sets `compiles_at_run_time` and `jit_vendor`. Packages that compile kernels are known by their names.
void mark_jit_compilation(CodeUnit& unit) {
  static const RE2 for_both_vendors(R"((?:\w+-)?triton(?:-rocm)?|tilelang)");
  static const RE2 for_nvidia(R"(flashinfer(?:-python|-cubin|-jit-cache)?|deep-gemm|nvidia-cutlass-dsl.*)"
                              R"(|numba-cuda|cupy(?:-cuda.*)?|warp-lang)");
  static const RE2 for_amd(R"((?:amd-)?aiter(?:-meta)?|(?:amd-)?mori)"
                           R"(|(?:lib)?(?i:miopen).*|(?:lib)?rocfft.*|cupy-rocm.*)");

  if (RE2::FullMatch(unit.package, for_both_vendors)) unit.compiles_at_run_time = true;
  if (RE2::FullMatch(unit.package, for_nvidia)) {
    unit.compiles_at_run_time = true;
    unit.jit_vendor = gpu::Vendor::Nvidia;
  }
  if (RE2::FullMatch(unit.package, for_amd)) {
    unit.compiles_at_run_time = true;
    unit.jit_vendor = gpu::Vendor::Amd;
  }
  // Only AMD's libraries have kernel directories.
  if (!unit.kernel_library.empty()) unit.jit_vendor = gpu::Vendor::Amd;
}

class CodeUnitCollector {
 public:
  explicit CodeUnitCollector(AuditContext& context)
      : context_(context), inventory_(context.inventory), packages_(context.packages) {}

  std::vector<CodeUnit> collect() {
    image::walk(inventory_.root, [&](const RootPath& path, const image::Node& node) {
      if (node.info.type == image::FileType::Symlink) visit_symlink(path);
      if (node.info.type == image::FileType::Regular) visit_file(path, node);
    });
    add_kernel_directory_units();
    add_units_of_jit_only_packages();

    for (CodeUnit& unit : units_) {
      mark_jit_compilation(unit);
      unit.group = group_of(unit);
    }
    return std::move(units_);
  }

 private:
  // In a kernel directory, the file for one GPU may be a symlink to another file.
  void visit_symlink(const RootPath& path) {
    if (path.name().find("gfx") == std::string::npos) return;
    const image::NodePtr target = inventory_.find(path);
    if (target && !target->is_directory()) add_to_kernel_directory(path, *target);
  }

  void visit_file(const RootPath& path, const image::Node& node) {
    if (add_to_kernel_directory(path, node)) return;
    const FileFacts* facts = inventory_.facts_of(node);
    if (facts == nullptr || is_excluded_from_coverage(path)) return;

    if (facts->damaged) {
      context_.add_finding({
          .rule = "DamagedBinary",
          .severity = Severity::Warning,
          .message = "this binary is cut short or damaged",
          .remedy = "install or build the binary again",
          .path = path.str(),
      });
    }

    // A library that refers to kpack archives (ROCm's separate files of GPU code) is a unit even if the
    // archives are gone, so that its code is reported as missing.
    if (facts->code.empty() && !facts->kpack_reference) return;
    CodeUnit unit{.path = path.str(), .package = package_or_component_of(path), .code = facts->code};
    if (facts->kpack_reference) add_kpack_code(inventory_, path, *facts->kpack_reference, unit.code);
    units_.push_back(std::move(unit));
  }

  // Returns false if the file is in no kernel directory.
  bool add_to_kernel_directory(const RootPath& path, const image::Node& node) {
    const std::optional<KernelFile> file = match_kernel_file(inventory_, path);
    if (!file) return false;

    if (!kernel_directories_.contains(file->directory)) {
      kernel_directories_[file->directory] = {.path = file->directory,
                                              .package = package_of_kernel_file(path, file->library),
                                              .kernel_library = file->library,
                                              .compiles_at_run_time = file->library_compiles_at_run_time};
    }
    if (file->target) {
      add_kernel_file_code(inventory_, node, *file->target, kernel_directories_[file->directory].code);
    }
    return true;
  }

  void add_kernel_directory_units() {
    for (auto& [directory, unit] : kernel_directories_) {
      // A rocBLAS directory counts even if no file in it names a GPU, so that the gap is reported.
      if (!unit.code.empty() || unit.kernel_library == "rocBLAS") units_.push_back(std::move(unit));
    }
  }

  // A package such as Triton has no GPU code, but still belongs in the coverage table.
  void add_units_of_jit_only_packages() {
    for (const Package& package : packages_.installed()) {
      if (!package.is_python()) continue;
      CodeUnit unit{.path = package.metadata_path.str(), .package = package.name};
      mark_jit_compilation(unit);
      if (!unit.compiles_at_run_time) continue;

      const bool has_unit_already = std::ranges::count(units_, package.name, &CodeUnit::package) > 0;
      if (!has_unit_already) units_.push_back(std::move(unit));
    }
  }

  // A file that no package owns is attributed to the component that installed the file, if any did. A
  // component is one of the projects in a stack, the TOML description that the image was built from.
  std::string package_or_component_of(const RootPath& path) const {
    if (const Package* owner = packages_.owner(path)) return owner->name;

    const std::map<std::string, std::string>& components = context_.build_info.component_of_path;
    for (RootPath ancestor = path; !ancestor.is_root(); ancestor = ancestor.parent()) {
      const auto component = components.find(ancestor.str());
      if (component != components.end()) return component->second;
    }
    return packages_.name_for(path);
  }

  // A kernel directory outside any package or component is named after its library.
  std::string package_of_kernel_file(const RootPath& path, const std::string& library) const {
    std::string package = package_or_component_of(path);
    const bool is_in_package = packages_.owner(path) != nullptr || inventory_.site_packages_of(path);
    const bool is_in_component = package != packages_.name_for(path);
    if (is_in_package || is_in_component) return package;
    return lower(library);
  }

  // A key that is equal for the units of a package that are judged together: one of them with code for a GPU
  // is enough. Each Python environment, and each library's kernel directories, get a separate key.
  std::string group_of(const CodeUnit& unit) const {
    const RootPath path(unit.path);
    if (const std::optional<RootPath> site = inventory_.site_packages_of(path)) {
      return unit.kernel_library + site->str();
    }

    // Where the package's name is only derived from a file name, equal names in two directories may be
    // unrelated. Each directory is then a group.
    const bool is_named_after_file =
        packages_.owner(path) == nullptr && unit.package == packages_.name_for(path);
    if (is_named_after_file) return unit.kernel_library + path.parent().str();
    return unit.kernel_library + "/";
  }

  AuditContext& context_;
  const Inventory& inventory_;
  const Packages& packages_;
  std::vector<CodeUnit> units_;
  std::map<std::string, CodeUnit> kernel_directories_;  // by path
};

}  // namespace

std::vector<CodeUnit> collect_code_units(AuditContext& context) {
  return CodeUnitCollector(context).collect();
}

}  // namespace slipway::audit
