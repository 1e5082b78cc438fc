// Audits an image or a directory: runs the rules about its start, GPU code, linking, Python packages and
// layers on its inventory (its file tree, with facts about the files), and gathers their findings in a
// Report. The functions at the end of this file are declared in report.hpp.

#include <algorithm>
#include <iterator>
#include <utility>

#include "audit/base_image.hpp"
#include "audit/report.hpp"
#include "audit/rules/rules.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

// A file outside any package is counted under this many leading directories of its path, as in "/usr/lib".
constexpr size_t kSizeDirectoryDepth = 2;

std::vector<gpu::Target> as_devices(std::vector<gpu::Target> targets) {
  for (gpu::Target& target : targets) target = target.device();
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
  if (const std::optional<image::Config>& config = context.inventory.config) {
    report.created = config->created;
    report.platform = config->platform.str();
  }
  if (context.inventory.manifest_digest != Digest()) report.digest = context.inventory.manifest_digest.str();
  report.components = context.build_info.components;
  report.packages = context.packages.installed_with_sizes();
  image::walk(context.inventory.root, [&](const RootPath& path, const image::Node& node) {
    if (node.info.size > 0) report.sizes[size_category(context, path)] += node.info.size;
  });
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

Report audit(const Inventory& inventory, const AuditRequest& request) {
  // Find the installed packages, and follow the image's start.
  AuditContext context(inventory);
  const ReachInput input{.inventory = inventory,
                         .packages = context.packages,
                         .build_info = context.build_info,
                         .user = context.user,
                         .start = context.start,
                         .deleted_libraries = context.deleted_libraries,
                         .loader = context.loader};
  context.report.gpus = as_devices(request.gpus);
  context.report.driver = request.driver;

  // Following the imports takes about as long as the rules that do not depend on the result.
  parallel_for(2, [&](size_t job) {
    if (job == 0) {
      context.reach = find_reach(input);
      return;
    }
    check_gpu_coverage(context);
    check_python_packages(context);
    check_later_needs(context);
    check_layers(context);
    record_packages_and_sizes(context);
  });
  if (request.origin) context.inherited_files.emplace(input, context.reach, *request.origin);

  // Among findings of equal severity, those of the next rules come first.
  std::vector<Finding> other_findings = std::exchange(context.report.findings, {});
  check_start(context);
  check_linking(context);
  check_absent_files(context);
  check_access(context);
  std::ranges::move(other_findings, std::back_inserter(context.report.findings));
  check_agreements(context);
  check_host_needs(context);
  if (request.origin) lower_base_image_findings_to_notes(context, *request.origin);
  report_unreadable_paths(context);

  std::ranges::stable_sort(context.report.findings, {}, &Finding::severity);
  return std::move(context.report);
}

Report survey(const Inventory& inventory, const std::vector<gpu::Target>& gpus) {
  AuditContext context(inventory);
  context.report.gpus = as_devices(gpus);
  check_gpu_coverage(context);
  record_packages_and_sizes(context);
  return std::move(context.report);
}

}  // namespace slipway::audit
