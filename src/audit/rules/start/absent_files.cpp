// The audit rules MissingFile and MissingModule, and MissingLibrary for a library that Python code opens.
// check_absent_files() is declared in audit/rules/rules.hpp.

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "audit/python/requirement.hpp"
#include "audit/rules/rules.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

// Whether the package always requires a distribution that is named like the module, as PyYAML is like yaml.
bool requires_module(const Package& package, const std::string& module) {
  const std::string module_name = normalize_python_name(module);
  return std::ranges::any_of(package.requirements, [&](const std::string& text) {
    const Requirement requirement = Requirement::parse(text);
    const std::string& name = requirement.name;
    return requirement.marker.empty() &&
           (name == module_name || name == "py" + module_name || name == "python-" + module_name);
  });
}

Finding deleted_file_finding(const Absence& absence) {
  return {.rule = "MissingFile",
          .severity = Severity::Error,
          .message = fmt::format("{} has been deleted, and {} loads it", RootPath(absence.name).name(),
                                 absence.cause.text),
          .remedy = "keep the file, or install its package again",
          .path = absence.name};
}

Finding other_python_finding(const Absence& absence) {
  return {.rule = "MissingModule",
          .severity = Severity::Error,
          .message = fmt::format("{} is for another Python than {}, so {} fails",
                                 RootPath(absence.name).name(), absence.python_version, absence.cause.text),
          .remedy = "install the package with the Python that the final image has",
          .path = absence.name};
}

Finding library_finding(const Absence& absence) {
  return {.rule = "MissingLibrary",
          .severity = Severity::Error,
          .message = fmt::format("{} opens {}, which is not there", absence.cause.text, absence.name),
          .remedy = "install the package that has the library",
          .path = absence.needed_by.str()};
}

// An image for developers may expect the source to be mounted.
Finding source_finding(const Absence& absence) {
  return {
      .rule = "MissingFile",
      .severity = Severity::Warning,
      .message = fmt::format("an editable install leads to {}, which does not exist", absence.name),
      .remedy = "copy the source into the image, install the package without -e, or declare a VOLUME there",
      .path = absence.needed_by.str()};
}

// A package may well ship a module that needs one of its extras. So an import's failure is an error only if
// the command runs into it, or if the package itself says that it needs the module.
Finding module_finding(const AuditContext& context, const Absence& absence) {
  Finding finding{.rule = "MissingModule",
                  .severity = Severity::Note,
                  .message = fmt::format("{} needs the module {}, which Python would not find",
                                         absence.cause.text, absence.name),
                  .remedy = "install the package that has the module",
                  .path = absence.needed_by.str()};

  const Package* importer = context.packages.owner(absence.needed_by);
  const auto& relaxed = context.build_info.relaxed_requirements;
  const bool is_required =
      importer != nullptr && requires_module(*importer, absence.name) && !relaxed.contains(importer->name);

  bool exists_elsewhere = false;
  const std::string path = "/" + replace_all(absence.name, ".", "/");
  if (absence.cause.is_command) {
    image::walk(context.inventory.root, [&](const RootPath& other, const image::Node& /*node*/) {
      if (!other.str().ends_with(path + ".py") && !other.str().ends_with(path + "/__init__.py")) return;
      exists_elsewhere = true;
      finding.remedy = "there is " + other.str() + "; run the Python of that environment, or set PYTHONPATH";
    });
  }

  const bool may_be_found = exists_elsewhere && (absence.may_be_off_the_path || !absence.cause.is_sure);
  if (absence.cause.is_command && !may_be_found)
    finding.severity = absence.cause.is_sure ? Severity::Error : Severity::Warning;
  if (is_required && absence.cause.is_sure && !may_be_found) finding.severity = Severity::Error;
  return finding;
}

Finding finding_of(const AuditContext& context, const Absence& absence) {
  switch (absence.kind) {
    case Absence::Kind::Deleted: return deleted_file_finding(absence);
    case Absence::Kind::OtherPython: return other_python_finding(absence);
    case Absence::Kind::Library: return library_finding(absence);
    case Absence::Kind::Source: return source_finding(absence);
    default: return module_finding(context, absence);
  }
}

// Compiled code can import modules and open libraries too, which the audit cannot follow.
// A library of the system is reported through the binaries that need it, since a build may replace one on
// purpose.
void report_other_deleted_libraries(AuditContext& context, const std::set<std::string>& reported_paths) {
  std::map<const Package*, std::vector<RootPath>> paths_by_package;
  for (const auto& [path, package] : context.deleted_libraries) {
    const bool is_in_python = package->is_python() || !python_version_of_site(path).empty();
    if (is_in_python && !reported_paths.contains(path.str())) paths_by_package[package].push_back(path);
  }

  for (const auto& [package, paths] : paths_by_package) {
    std::string message =
        fmt::format("{} lists {}, which has been deleted", package->name, paths.front().name());
    if (paths.size() > 1) message += fmt::format(" ({} more like it in this package)", paths.size() - 1);
    context.add_package_finding(package->name,
                                {.rule = "MissingFile",
                                 .severity = Severity::Warning,
                                 .message = message,
                                 .remedy = "keep the file, unless you are sure that nothing loads it",
                                 .path = paths.front().str()});
  }
}

}  // namespace

void check_absent_files(AuditContext& context) {
  // A package gets one finding for each missing module, and one for all files of a kind.
  std::set<std::tuple<std::string, Absence::Kind, std::string>> reported;
  std::set<std::string> reported_paths;
  for (const Absence& absence : context.reach.absences) {
    Finding finding = finding_of(context, absence);
    const bool names_file =
        absence.kind == Absence::Kind::Deleted || absence.kind == Absence::Kind::OtherPython;
    const std::string package = finding.path == "/" ? "" : context.packages.name_for(RootPath(finding.path));
    reported_paths.insert(finding.path);
    if (reported.emplace(package, absence.kind, names_file ? "" : absence.name).second)
      context.add_finding(std::move(finding));
  }
  report_other_deleted_libraries(context, reported_paths);
}

}  // namespace slipway::audit
