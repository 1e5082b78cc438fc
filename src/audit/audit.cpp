// Audits an image or a directory: runs the rules about GPU code, linking, Python packages and layers on its
// inventory (its file tree, with facts about the files), and gathers their findings in a Report. audit() and
// survey(), at the end of this file, are declared in report.hpp.

#include <algorithm>

#include "audit/report.hpp"
#include "audit/rules/rules.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

// A file outside any package is counted under this many leading directories of its path, as in "/usr/lib".
constexpr size_t kSizeDirectoryDepth = 2;

// For NVIDIA, a variant such as the "a" of sm_90a is a property of code and not of a device, and is dropped.
// For AMD, a variant such as "xnack+" is a mode of the device, and is kept.
std::vector<gpu::Target> as_devices(std::vector<gpu::Target> targets) {
  for (gpu::Target& target : targets) {
    if (target.vendor == gpu::Vendor::Nvidia) {
      target = {.vendor = target.vendor, .processor = target.processor};
    }
  }
  return targets;
}

std::string read_os_id(const Inventory& inventory) {
  std::string id;
  for (const std::string& line : split(inventory.text_of(RootPath("/etc/os-release")), '\n')) {
    std::string_view value = line;
    if (consume_prefix(value, "ID=")) id = replace_all(value, "\"", "");
  }
  return id;
}

// The key in Report::sizes under which a file is counted.
std::string size_category(const AuditContext& context, const RootPath& path) {
  const bool is_in_package =
      context.packages.owner(path) != nullptr || context.inventory.site_packages_of(path);
  if (is_in_package) return context.packages.name_for(path);

  std::vector<std::string> directories = path.parent().parts();
  if (directories.size() > kSizeDirectoryDepth) directories.resize(kSizeDirectoryDepth);
  return "/" + join(directories, "/");
}

void record_packages_and_sizes(AuditContext& context) {
  Report& report = context.report;
  report.os_id = read_os_id(context.inventory);
  report.packages = context.packages.installed();
  image::walk(context.inventory.root, [&](const RootPath& path, const image::Node& node) {
    if (node.info.size > 0) report.sizes[size_category(context, path)] += node.info.size;
  });
}

// Whether a code unit (a file or directory with GPU code) comes from the base image, and is unused by the
// stack, which is the TOML description that the image was built from.
bool is_unused_base_unit(const CodeUnit& unit, const InheritedFiles& inherited) {
  if (!inherited.is_unused_base_path(RootPath(unit.path))) return false;
  // A directory of GPU kernels, such as rocblas/library, is in use whenever its library is loaded.
  return unit.kernel_library.empty() || !inherited.stack_loads_library(unit.kernel_library);
}

bool concerns_only_unused_base_files(const Finding& finding, const AuditContext& context) {
  if (finding.rule == "UnknownGpu") return false;

  const InheritedFiles& inherited = *context.inherited_files;
  const bool is_about_gpu_code =
      finding.rule == "MissingCode" || finding.rule == "UnknownCode" || finding.rule == "PartialCode";
  if (!is_about_gpu_code) return inherited.is_unused_base_path(RootPath(finding.path));

  // A finding about GPU code concerns a whole package, so all of the package's code units must be unused.
  for (const CodeUnit& unit : context.report.units) {
    if (unit.package == finding.package && !is_unused_base_unit(unit, inherited)) return false;
  }
  return true;
}

void lower_base_image_findings_to_notes(AuditContext& context) {
  for (Finding& finding : context.report.findings) {
    if (finding.severity == Severity::Note || !concerns_only_unused_base_files(finding, context)) continue;
    finding.severity = Severity::Note;
    finding.remedy = "the file comes from the base image, and nothing in the stack loads the file";
  }
}

void report_unreadable_paths(AuditContext& context) {
  const std::vector<std::string>& paths = context.inventory.unreadable_paths;
  if (paths.empty()) return;
  context.add_finding({
      .rule = "Unreadable",
      .severity = Severity::Warning,
      .message =
          std::to_string(paths.size()) + " files or folders cannot be read, so nothing is known of them",
      .remedy = "run the audit as a user who may read these files",
      .path = paths.front(),
  });
}

}  // namespace

Report audit(const Inventory& inventory, const std::vector<gpu::Target>& gpus,
             const std::optional<StackOrigin>& origin) {
  // Find the installed packages, and for a stack, the base image's files that the stack does not use.
  AuditContext context(inventory);
  if (origin) context.inherited_files.emplace(inventory, context.packages, *origin);
  context.report.gpus = as_devices(gpus);

  // Apply the rules. Findings of equal severity are reported in this order.
  check_gpu_coverage(context);
  check_linking(context);
  check_python_packages(context);
  check_layers(context);
  if (origin) lower_base_image_findings_to_notes(context);
  report_unreadable_paths(context);

  record_packages_and_sizes(context);
  std::ranges::stable_sort(context.report.findings, {}, &Finding::severity);
  return std::move(context.report);
}

Report survey(const Inventory& inventory) {
  AuditContext context(inventory);
  // With no GPUs to check, this call serves to collect the code units.
  check_gpu_coverage(context);
  record_packages_and_sizes(context);
  return std::move(context.report);
}

}  // namespace slipway::audit
