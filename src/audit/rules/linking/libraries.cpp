// Finds, for an image audit, the shared libraries and symbol versions that a binary needs but would not get
// from the dynamic loader. A missing library that is known to be optional is only a note.

#include "audit/rules/linking/libraries.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

namespace slipway::audit {
namespace {

// Python packages try to load back ends that need these libraries, and carry on if the load fails.
bool is_library_of_optional_backend(const std::string& library) {
  static const RE2 pattern(
      R"(lib(?:)"
      // MPI and fast networks
      R"(mpi\w*|oshmem|open-(?:rte|pal)|pmi\w*|uc[cmpst]|fabric|ibverbs|rdmacm|mlx5|efa|doca\w*|gdrapi)"
      // threading, audio and video
      R"(|tbb\w*|av(?:codec|device|filter|format|util)|sw(?:resample|scale)|sox)"
      // graphics and user interfaces
      R"(|E?GL\w*|OpenCL|X\w+|xcb[\w-]*|xkb[\w-]*|wayland[\w-]*|Qt\w+|tcl[\d.]*|tk[\d.]*)"
      // TensorRT and Intel's oneAPI
      R"(|nvinfer\w*|nvonnxparser|ze_loader|sycl|mkl\w*)"
      R"()\.so.*)");
  return RE2::FullMatch(library, pattern);
}

// CuPy has a module for each of these libraries, and imports the module only on request.
bool is_cupy_extra(const Binary& binary, const std::string& library) {
  static const RE2 extra_library(R"(lib(?:cutensor\w*|nccl|cudnn|cusparseLt)\.so.*)");
  static const RE2 cupy_directory(R"(/cupy(?:x|_backends)?/)");
  return RE2::FullMatch(library, extra_library) && RE2::PartialMatch(binary.path.str(), cupy_directory);
}

// Every conda Python comes with Tk. Tk needs the X11 libraries, but is useful only with a display.
bool is_x11_library_for_tk(const Binary& binary, const std::string& library) {
  static const RE2 tk_binary(R"(libtk\d.*|_tkinter\..*|wish[\d.]*)");
  return library.starts_with("libX") && RE2::FullMatch(binary.path.name(), tk_binary);
}

bool is_optional_dependency(const Binary& binary, const std::string& library, const Inventory& inventory) {
  const bool is_in_python_package = !binary.dynamic->is_program && inventory.site_packages_of(binary.path);
  if (is_in_python_package && is_library_of_optional_backend(library)) return true;
  return is_cupy_extra(binary, library) || is_x11_library_for_tk(binary, library);
}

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

LinkProblem missing_library_problem(const Binary& binary, const std::string& library, const Loader& loader,
                                    const Inventory& inventory) {
  LinkProblem problem{.rule = "MissingLibrary", .library = library};
  if (is_optional_dependency(binary, library, inventory)) problem.severity = Severity::Note;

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
