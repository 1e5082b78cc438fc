// The audit rule UnmetRequirement, which does for each site-packages directory ("site") what
// `pip check` does.
// check_requirements() is declared in audit/rules/python/checks.hpp.
//
// A package's metadata does not record which of its extras were installed. So the requirements of an extra
// are checked only if another package asks for that extra, as in "jax[cuda12]".

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <vector>

#include "audit/python/requirement.hpp"
#include "audit/python/version.hpp"
#include "audit/rules/python/checks.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

// Whether `site` belongs to a virtual environment that cannot import from other site-packages directories.
bool is_isolated_venv(const Inventory& inventory, const RootPath& site) {
  // The layout is VENV/lib/python3.N/site-packages.
  const RootPath environment = site / "../../..";
  const bool is_venv = !inventory.text_of(environment / "pyvenv.cfg").empty();
  return is_venv && lower(venv_setting(inventory, environment, "include-system-site-packages")) != "true";
}

// The marker variables for CPython on Linux, except for "extra".
MarkerVariables marker_variables_of_site(const Inventory& inventory, const RootPath& site) {
  MarkerVariables variables{{"sys_platform", "linux"},
                            {"platform_system", "Linux"},
                            {"os_name", "posix"},
                            {"implementation_name", "cpython"},
                            {"platform_python_implementation", "CPython"}};

  image::Platform platform = image::Platform::host();
  if (inventory.config) platform = inventory.config->platform;
  variables["platform_machine"] = platform.architecture == "arm64" ? "aarch64" : "x86_64";

  const std::string python_version = python_version_of_site(site);
  if (!python_version.empty()) {
    variables["python_version"] = python_version;
    // The path does not give the patch release, so a late patch release is assumed.
    variables["python_full_version"] = python_version + ".99";
  }
  return variables;
}

class RequirementsCheck {
 public:
  RequirementsCheck(AuditContext& context, const RootPath& site, const PackagesByName& site_packages,
                    const PackagesByName& packages_anywhere)
      : context_(context),
        site_(site),
        site_packages_(site_packages),
        packages_anywhere_(packages_anywhere),
        is_isolated_(is_isolated_venv(context.inventory, site)),
        variables_(marker_variables_of_site(context.inventory, site)) {}

  void run() {
    for (const auto& [name, package] : site_packages_) queue_.push_back({.package = package});

    // The queue grows during the loop, as requirements ask for extras.
    for (size_t i = 0; i < queue_.size(); ++i) {
      const Package& package = *queue_[i].package;
      variables_["extra"] = queue_[i].extra;
      for (const std::string& text : package.requirements) {
        check_requirement(package, Requirement::parse(text));
      }
    }
  }

 private:
  struct PackageWithExtra {
    const Package* package;
    std::string extra;  // empty for the package's basic requirements

    bool operator==(const PackageWithExtra&) const = default;
  };

  // A requirement, marker or version that cannot be parsed gives no finding.
  void check_requirement(const Package& package, const Requirement& requirement) {
    if (requirement.name.empty()) return;
    const bool applies = evaluate_marker(requirement.marker, variables_).value_or(false);
    if (!applies) return;

    const Package* installed = find_installed(requirement.name);
    if (installed != nullptr) {
      for (const std::string& extra : requirement.extras) enqueue({.package = installed, .extra = extra});
      if (satisfies_specifier(installed->version, requirement.specifier).value_or(true)) return;
    }

    const bool is_first_report = reported_.insert(package.name + " " + requirement.name).second;
    if (is_first_report) report_unmet(package, requirement, installed);
  }

  // Unless the site is isolated, a package in any other directory is assumed to be importable.
  const Package* find_installed(const std::string& name) const {
    if (site_packages_.contains(name)) return site_packages_.at(name);
    if (!is_isolated_ && packages_anywhere_.contains(name)) return packages_anywhere_.at(name);
    return nullptr;
  }

  void enqueue(const PackageWithExtra& item) {
    if (std::ranges::count(queue_, item) == 0) queue_.push_back(item);
  }

  // A directory such as the result of `pip install --target` may be used together with packages of the host.
  bool may_be_part_of_larger_environment() const {
    const Inventory& inventory = context_.inventory;
    if (inventory.is_system() || is_isolated_) return false;
    return inventory.root_is_site_packages || !inventory.site_at_or_above(site_);
  }

  // The image's stack (its TOML description) can allow a requirement to be unmet. The stack can also declare
  // that a project that it builds takes the place of a distribution that is not installed.
  bool is_accepted_by_stack(const Package& package, const Requirement& requirement,
                            const Package* installed) const {
    const BuildInfo& build_info = context_.build_info;
    const auto relaxed = build_info.relaxed_requirements.find(package.name);
    if (relaxed != build_info.relaxed_requirements.end() && relaxed->second.contains(requirement.name)) {
      return true;
    }
    return installed == nullptr && build_info.provided_distributions.contains(requirement.name);
  }

  // `installed` is null if the required package is missing.
  void report_unmet(const Package& package, const Requirement& requirement, const Package* installed) {
    std::string actual_state = "which is not installed";
    if (installed != nullptr) actual_state = "but " + installed->version + " is installed";
    Finding finding{
        .rule = "UnmetRequirement",
        .severity = Severity::Warning,
        .message = fmt::format("{} {} needs {}{}, {}", package.name, package.version, requirement.name,
                               requirement.specifier, actual_state),
        .remedy = "install versions that agree",
        .path = package.metadata_path.str(),
    };

    const bool may_be_installed_on_host = installed == nullptr && may_be_part_of_larger_environment();
    if (is_accepted_by_stack(package, requirement, installed)) {
      finding.severity = Severity::Note;
      finding.remedy = "the image's stack accepts this unmet requirement";
    } else if (is_ml_framework(requirement.name) && !may_be_installed_on_host) {
      finding.severity = Severity::Error;
    }
    context_.add_package_finding(package.name, std::move(finding));
  }

  AuditContext& context_;
  const RootPath& site_;
  const PackagesByName& site_packages_;
  const PackagesByName& packages_anywhere_;
  bool is_isolated_;
  MarkerVariables variables_;
  std::vector<PackageWithExtra> queue_;
  std::set<std::string> reported_;  // "PACKAGE REQUIREMENT" for each finding so far
};

}  // namespace

void check_requirements(AuditContext& context, const RootPath& site, const PackagesByName& site_packages,
                        const PackagesByName& packages_anywhere) {
  // The operating system's package manager keeps its own Python packages consistent.
  if (site.str().starts_with("/usr/lib/python3/")) return;
  RequirementsCheck(context, site, site_packages, packages_anywhere).run();
}

}  // namespace slipway::audit
