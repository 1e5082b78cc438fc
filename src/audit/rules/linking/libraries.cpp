// Finds, for an image audit, the shared libraries and symbol versions that a binary needs but would not get
// from the dynamic loader.

#include "audit/rules/linking/libraries.hpp"

#include <fmt/core.h>
#include <gnu/libc-version.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/text.hpp"

namespace slipway::audit {
namespace {

std::string remedy_for_absent_library(const std::string& library) {
  static const RE2 torch_library(R"(lib(?:torch(?:_(?:cpu|cuda|hip|python))?|c10(?:_cuda|_hip)?)\.so)");
  if (RE2::FullMatch(library, torch_library)) return "install the torch that the binary was built for";
  return "install the package that has the library";
}

bool defines_version(const Binary& library, const std::string& version) {
  return std::ranges::count(library.dynamic->defined_versions, version) > 0;
}

LinkProblem missing_version_problem(const std::string& library, const std::string& version,
                                    const Binary& loaded, const Loader& loader) {
  const auto has_version = [&](const Binary* copy) { return defines_version(*copy, version); };
  if (const Binary* shadowed = find_shadowed_copy(loader, library, has_version)) {
    return shadowed_library_problem(library, "the version " + version, loaded, *shadowed);
  }
  return {
      .rule = "SymbolVersion",
      .library = library,
      .message =
          fmt::format("needs the version {} of {}, which {} lacks", version, library, loaded.path.str()),
      .remedy = "build the binary on this base image, or use a base image with a newer " + library,
  };
}

}  // namespace

std::vector<std::string> find_missing_libraries(const Binary& binary, const Process& process,
                                                Loader& loader) {
  std::vector<std::string> missing;
  for (const std::string& library : binary.dynamic->needed) {
    const bool is_loaded = process.libraries.at(library) != nullptr;
    if (!is_loaded && !loader.is_supplied_by_host(library)) missing.push_back(library);
  }
  return missing;
}

LinkProblem missing_library_problem(const std::string& library, const Loader& loader) {
  LinkProblem problem{.rule = "MissingLibrary", .library = library};

  const std::vector<const Binary*> copies = loader.binaries_named(library);
  if (copies.empty()) {
    problem.message = fmt::format("needs {}, which is not there", library);
    problem.remedy = remedy_for_absent_library(library);
  } else {
    problem.message = fmt::format("needs {}, which is not on its search path", library);
    problem.remedy = fmt::format("add {} to the binary's RUNPATH, to ld.so.conf or to LD_LIBRARY_PATH",
                                 copies.front()->path.parent().str());
  }
  return problem;
}

bool glibc_refuses_executable_stacks(const AuditContext& context) {
  const Version kFirstRefusing{2, 41};
  if (context.inventory.variable("GLIBC_TUNABLES").find("glibc.rtld.execstack=2") != std::string::npos)
    return false;
  if (!context.inventory.is_system()) return leading_version(::gnu_get_libc_version()) >= kFirstRefusing;

  for (const Package& package : context.packages.installed()) {
    const bool is_glibc = !package.is_python() && (package.name == "libc6" || package.name == "glibc");
    if (is_glibc) return leading_version(package.version) >= kFirstRefusing;
  }
  const std::optional<RootPath> loaded = context.loader.find_on_default_path("libc.so.6");
  for (const Binary* libc : context.loader.binaries_named("libc.so.6")) {
    if (libc->path != loaded) continue;
    for (std::string_view version : libc->dynamic->defined_versions) {
      if (consume_prefix(version, "GLIBC_") && leading_version(version) >= kFirstRefusing) return true;
    }
  }
  return false;
}

LinkProblem executable_stack_problem() {
  return {
      .rule = "ExecutableStack",
      .message =
          "needs an executable stack, which glibc 2.41 and later refuse to a library that is opened at run "
          "time",
      .remedy = "run patchelf --clear-execstack on the file, or link the file with -z noexecstack",
  };
}

std::vector<LinkProblem> find_version_problems(const Binary& binary, const Process& process,
                                               const Loader& loader) {
  std::vector<LinkProblem> problems;
  for (const auto& [library, versions] : binary.dynamic->needed_versions) {
    const auto entry = process.libraries.find(library);
    if (entry == process.libraries.end() || entry->second == nullptr) continue;
    const Binary& loaded = *entry->second;
    // If a library defines no versions at all, the real loader only prints a warning.
    if (loaded.dynamic->defined_versions.empty()) continue;

    for (const std::string& version : versions) {
      if (defines_version(loaded, version)) continue;
      problems.push_back(missing_version_problem(library, version, loaded, loader));
      break;  // one problem per library is enough
    }
  }
  return problems;
}

}  // namespace slipway::audit
