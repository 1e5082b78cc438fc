// Walks an audited image or directory and collects its "code units", the things whose GPU support is checked.
// A unit is a file with GPU code, a kernel directory (from which a library such as rocBLAS loads separate
// files for each GPU), or a Python package that compiles its kernels at run time.

#include "audit/rules/coverage/code_units.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "audit/rules/coverage/kernel_directories.hpp"
#include "audit/rules/coverage/kpack_archives.hpp"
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

// Such a file is no library, and lies in a directory that is named after its GPU.
bool is_loose_kernel(const CodeUnit& unit) {
  static const RE2 pattern(R"(-packages/.*/(?:gfx|sm_?)\d\w*/.*\.(?:co|hsaco|cubin|fatbin|ptx)$)");
  return unit.kernel_library.empty() && RE2::PartialMatch(unit.path, pattern);
}

// Some Python packages serve both vendors, and ship a few kernels for one vendor to everybody.
// Those kernels say nothing about an image whose libraries are all for the other vendor.
void drop_loose_kernels_of_absent_vendor(std::vector<CodeUnit>& units) {
  std::set<gpu::Vendor> vendors;
  for (const CodeUnit& unit : units) {
    if (!unit.code.entries.empty() && !is_loose_kernel(unit))
      vendors.insert(unit.code.entries.begin()->first.target.vendor);
  }
  if (vendors.size() != 1) return;
  std::erase_if(
      units, [&](const CodeUnit& unit) { return !unit.code.has(*vendors.begin()) && is_loose_kernel(unit); });
}

// The AMD GPUs in an assignment such as `VARIABLE = ["gfx942", "gfx950"]`. Empty if there is no such
// assignment.
std::vector<gpu::Target> gpus_in_python_list(const std::string& source, const std::string& variable) {
  static const RE2 gpu_name(R"(["'](gfx[0-9a-f]+)["'])");
  const RE2 assignment(R"(\b)" + RE2::QuoteMeta(variable) + R"(\s*(?::[^=\n]*)?=\s*[[({]([^\])}]*))",
                       RE2::Latin1);
  std::string list;
  RE2::PartialMatch(source, assignment, &list);

  std::vector<gpu::Target> gpus;
  re2::StringPiece rest(list);
  std::string name;
  while (RE2::FindAndConsume(&rest, gpu_name, &name)) gpus.push_back(gpu::amd_target(name));
  return gpus;
}

class CodeUnitCollector {
 public:
  explicit CodeUnitCollector(AuditContext& context)
      : context_(context),
        inventory_(context.inventory),
        packages_(context.packages),
        kernel_directories_(context.inventory) {}

  std::vector<CodeUnit> collect() {
    image::walk(inventory_.root, [&](const RootPath& path, const image::Node& node) {
      if (node.info.type == image::FileType::Symlink) visit_symlink(path);
      if (node.info.type == image::FileType::Regular) visit_file(path, node);
    });
    add_kernel_directory_units();
    add_units_of_known_libraries();
    add_units_of_jit_only_packages();
    drop_loose_kernels_of_absent_vendor(units_);

    for (CodeUnit& unit : units_) {
      for (const PackageKnowledge* known : knowledge().about_package(unit.package)) apply_jit(*known, unit);
      unit.group = group_of(unit);
    }
    return std::move(units_);
  }

 private:
  // In a kernel directory, the file for one GPU may be a symlink to another file.
  void visit_symlink(const RootPath& path) {
    if (path.str().find("gfx") == std::string::npos) return;
    const image::NodePtr target = inventory_.find(path);
    if (target && !target->is_directory()) kernel_directories_.add(path, *target);
  }

  void visit_file(const RootPath& path, const image::Node& node) {
    if (kernel_directories_.add(path, node)) return;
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

  void add_kernel_directory_units() {
    for (KernelDirectory& directory : kernel_directories_.take()) {
      CodeUnit& unit = directory.unit;
      unit.package = package_of_kernel_file(directory.first_file, unit.kernel_library);
      apply_jit(*directory.knowledge, unit);
      units_.push_back(std::move(unit));
    }
  }

  // A library that is known to need GPU code is a unit even if there is none, so that the gap is reported.
  void add_units_of_known_libraries() {
    for (const Binary& binary : context_.loader.binaries()) {
      if (binary.is_stub() || is_excluded_from_coverage(binary.path)) continue;
      for (const PackageKnowledge* known : knowledge().about_library(binary.path.name())) {
        const CodeUnit empty_unit{.path = binary.path.str(), .package = package_or_component_of(binary.path)};
        if (known->has_kernels || known->jit) {
          auto unit = std::ranges::find(units_, empty_unit.path, &CodeUnit::path);
          if (unit == units_.end()) unit = units_.insert(unit, empty_unit);
          apply_jit(*known, *unit);
        }
        if (known->kernel_directory && known->kernel_directory->required) {
          require_kernel_directory(*known->kernel_directory, binary.path, empty_unit);
        }
      }
    }
  }

  // A library looks for its kernels in a few places around its own directory.
  void require_kernel_directory(const KernelDirectoryLayout& layout, const RootPath& library, CodeUnit unit) {
    const RootPath usual = library.parent() / lower(layout.name) / "library";
    std::vector<RootPath> places{library.parent().parent(), inventory_.resolve(usual)};
    const std::string chosen = inventory_.variable(layout.variable);
    if (!chosen.empty() && chosen.find('\0') == std::string::npos)
      places = {inventory_.resolve(RootPath(chosen))};

    for (const CodeUnit& other : units_) {
      const auto holds_other = [&](const RootPath& place) { return place.contains(RootPath(other.path)); };
      if (other.kernel_library == layout.name && std::ranges::any_of(places, holds_other)) return;
    }
    unit.path = chosen.empty() ? usual.str() : places.front().str();
    unit.kernel_library = layout.name;
    units_.push_back(std::move(unit));
  }

  // A package such as Triton has no GPU code, but still belongs in the coverage table.
  void add_units_of_jit_only_packages() {
    for (const Package& package : packages_.installed()) {
      if (!package.is_python()) continue;
      const bool compiles =
          std::ranges::any_of(knowledge().about_package(package.name),
                              [](const PackageKnowledge* known) { return known->jit.has_value(); });
      if (!compiles || std::ranges::count(units_, package.name, &CodeUnit::package) > 0) continue;
      units_.push_back({.path = package.metadata_path.str(), .package = package.name});
    }
  }

  void apply_jit(const PackageKnowledge& known, CodeUnit& unit) {
    if (!known.jit) return;
    unit.compiles_at_run_time = true;
    unit.jit_vendor = known.jit->vendor;
    const std::optional<RootPath> site = inventory_.site_packages_of(RootPath(unit.path));
    if (!site || known.jit->gpus_file.empty()) return;

    const auto [entry, is_new] = gpu_lists_.try_emplace(*site / known.jit->gpus_file);
    if (is_new)
      entry->second =
          gpus_in_python_list(inventory_.read_script_at(entry->first).text, known.jit->gpus_variable);
    unit.jit_gpus = entry->second;
  }

  // A file that no package owns is attributed to the component that installed the file, if any did. A
  // component is one of the projects in a stack, the TOML description that the image was built from.
  std::string package_or_component_of(const RootPath& path) const {
    if (const Package* owner = packages_.owner(path)) return owner->name;

    if (const std::string* component = context_.build_info.component_of(path)) return *component;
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
  KernelDirectories kernel_directories_;
  std::map<RootPath, std::vector<gpu::Target>> gpu_lists_;  // by the file that holds the list
};

}  // namespace

std::vector<CodeUnit> collect_code_units(AuditContext& context) {
  return CodeUnitCollector(context).collect();
}

}  // namespace slipway::audit
