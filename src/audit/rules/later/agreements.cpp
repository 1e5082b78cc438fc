// The audit rule VersionMismatch: reports parts that knowledge/packages says must agree, and that do not. No
// requirement of a package records these relations. check_agreements() is declared in audit/rules/rules.hpp.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "audit/knowledge/knowledge.hpp"
#include "audit/rules/later/library_version.hpp"
#include "audit/rules/rules.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

void report_mismatch(AuditContext& context, const std::string& package, const RootPath& path,
                     std::string message, std::string remedy) {
  context.add_package_finding(package, {.rule = "VersionMismatch",
                                        .severity = Severity::Warning,
                                        .message = std::move(message),
                                        .remedy = std::move(remedy),
                                        .path = path.str()});
}

bool versions_agree(const std::string& left, const std::string& right, size_t parts) {
  if (parts == 0) return cut(left, '+').before == cut(right, '+').before;
  return first_components(leading_version(left), parts) == first_components(leading_version(right), parts);
}

void check_agreement(AuditContext& context, const Package& package, const Agreement& agreement) {
  if (!agreement.before.empty() && leading_version(package.version) >= agreement.before) return;
  for (const Package& other : context.packages.installed()) {
    if (!other.is_python() || !matches_any(agreement.packages, other.name)) continue;
    const bool is_beside = other.metadata_path.parent() == package.metadata_path.parent();
    if (!is_beside || versions_agree(package.version, other.version, agreement.parts)) continue;
    report_mismatch(context, package.name, package.metadata_path,
                    fmt::format("{} {} does not work with {} {}", package.name, package.version, other.name,
                                other.version),
                    "install the same version of both packages");
  }
}

// A module gets the copy of a package in its own site-packages. Failing that, the user's Python decides.
bool imports_from(const AuditContext& context, const RootPath& module, const Package& package) {
  const RootPath site = package.metadata_path.parent();
  const std::set<RootPath>& searched = context.reach.users_python_directories;
  const auto holds_module = [&](const RootPath& directory) {
    return !directory.is_root() && directory.contains(module);
  };
  if (site.contains(module)) return true;
  const std::optional<RootPath> own_site = context.inventory.site_packages_of(module);
  if (!searched.contains(site) || (own_site && context.inventory.find(*own_site / package.name)))
    return false;
  return std::ranges::any_of(searched, holds_module) ||
         std::ranges::any_of(context.reach.source_packages, holds_module);
}

void check_old_modules(AuditContext& context, const Package& package, const OldModules& old) {
  if (leading_version(package.version) < old.since) return;
  std::set<std::string> reported;
  for (const Binary& binary : context.loader.binaries()) {
    const std::set<std::string>& markers = binary.dynamic->markers;
    if (!markers.contains(old.contain) || markers.contains(old.lack)) continue;
    if (!imports_from(context, binary.path, package)) continue;

    const std::string owner = context.packages.name_for(binary.path);
    if (owner == package.name || !reported.insert(owner).second) continue;
    report_mismatch(context, owner, binary.path,
                    fmt::format("{} is built for {}, but {} {} is installed", binary.path.name(),
                                old.built_for, package.name, package.version),
                    old.remedy);
  }
}

// The copies that the binaries in the wheel's site-packages would get in place of the wheel's library.
std::set<const Binary*> copies_found_first(AuditContext& context, const Binary& library,
                                           const RootPath& site) {
  const std::string& soname = library.dynamic->soname;
  std::set<const Binary*> found;
  for (const Binary& user : context.loader.binaries()) {
    const bool links_library =
        site.contains(user.path) && std::ranges::count(user.dynamic->needed, soname) > 0;
    // A binary with no search path of its own relies on a library that has been loaded before.
    const bool has_search_path = user.dynamic->runpath || user.dynamic->rpath;
    if (links_library && has_search_path) found.insert(context.loader.search_from(user, soname));
  }
  // Otherwise the library is opened with dlopen(), and LD_LIBRARY_PATH comes first.
  if (found.empty()) found.insert(context.loader.find_in_ld_library_path(soname));
  found.erase(nullptr);
  found.erase(&library);
  return found;
}

void check_is_found_first(AuditContext& context, const Binary& library) {
  const std::optional<RootPath> site = context.inventory.site_packages_of(library.path);
  if (!site || context.loader.binaries_named(library.dynamic->soname).size() < 2) return;

  const Version wanted = version_of_library(context, library);
  for (const Binary* copy : copies_found_first(context, library, *site)) {
    const Version found = version_of_library(context, *copy);
    if (found >= first_components(wanted, found.size())) continue;
    const std::string package = context.packages.name_for(library.path);
    report_mismatch(context, package, library.path,
                    fmt::format("{} has {} {}, but the loader finds the older {} first, in {}", package,
                                library.dynamic->soname, format_version(wanted), format_version(found),
                                copy->path.parent().str()),
                    "remove the older copy, or take its directory out of LD_LIBRARY_PATH");
  }
}

}  // namespace

void check_agreements(AuditContext& context) {
  for (const Package& package : context.packages.installed()) {
    if (!package.is_python()) continue;
    for (const PackageKnowledge* known : knowledge().about_package(package.name)) {
      for (const Agreement& agreement : known->agreements) check_agreement(context, package, agreement);
      for (const OldModules& old : known->old_modules) check_old_modules(context, package, old);
    }
  }
  for (const Binary& binary : context.loader.binaries()) {
    if (std::ranges::any_of(knowledge().about_library(binary.path.name()),
                            &PackageKnowledge::must_be_found_first)) {
      check_is_found_first(context, binary);
    }
  }
}

}  // namespace slipway::audit
