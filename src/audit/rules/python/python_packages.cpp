// Runs the audit's rules about Python packages. Two rules are implemented here: DuplicateDistribution (two
// versions of a package in one directory) and FileConflict (two packages that install the same file).
// check_python_packages() is declared in audit/rules/rules.hpp, and its helpers in checks.hpp.

#include <fmt/core.h>

#include "audit/rules/python/checks.hpp"

namespace slipway::audit {
namespace {

void report_duplicate_distribution(AuditContext& context, const Package& first, const Package& second) {
  Finding finding{
      .rule = "DuplicateDistribution",
      .severity = Severity::Warning,
      .message = fmt::format("{} is installed twice in one folder, as {} and {}", second.name, first.version,
                             second.version),
      .remedy = "uninstall the package until no version is left, and then install one version",
      .path = second.metadata_path.str(),
  };
  if (is_ml_framework(second.name)) finding.severity = Severity::Error;
  context.add_package_finding(second.name, std::move(finding));
}

void report_file_conflicts(AuditContext& context) {
  const std::vector<Package>& packages = context.packages.installed();
  for (const auto& [pair, path] : context.packages.file_conflicts()) {
    context.add_finding({
        .rule = "FileConflict",
        .severity = Severity::Warning,
        .message = fmt::format("{} and {} both own {}, so one has overwritten the other",
                               packages[pair.earlier].name, packages[pair.later].name, path),
        .remedy = "uninstall both packages, and install only the package that you need",
        .path = path,
    });
  }
}

}  // namespace

bool is_ml_framework(const std::string& package_name) {
  return package_name == "torch" || package_name == "jax" || package_name == "jaxlib";
}

void check_python_packages(AuditContext& context) {
  // Where a name occurs more than once, both indexes keep the first package.
  std::map<RootPath, PackagesByName> packages_by_site;
  PackagesByName packages_anywhere;

  for (const Package& package : context.packages.installed()) {
    if (!package.is_python()) continue;
    PackagesByName& site_packages = packages_by_site[package.metadata_path.parent()];
    site_packages.emplace(package.name, &package);
    packages_anywhere.emplace(package.name, &package);

    const Package& first_in_site = *site_packages.at(package.name);
    if (first_in_site.version != package.version) {
      report_duplicate_distribution(context, first_in_site, package);
    }
    if (package.name == "torch") check_torch_backend(context, package);
  }

  for (const auto& [site, site_packages] : packages_by_site) {
    check_requirements(context, site, site_packages, packages_anywhere);
  }
  report_file_conflicts(context);
}

}  // namespace slipway::audit
