#include "audit/runtimes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace slipway::audit {
namespace {

bool is_same_file(const Binary& one, const Binary& other) {
  if (one.node->info.content == other.node->info.content) return true;
  return !one.linkage->build_id.empty() && one.linkage->build_id == other.linkage->build_id &&
         one.node->info.size == other.node->info.size;
}

std::string with_its_users(const Binary& runtime, const RuntimeUsers& users) {
  if (!users.contains(&runtime)) return runtime.path.str() + ", which nothing loads by its search path";
  const std::vector<const Binary*>& all = users.at(&runtime);
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min<size_t>(3, all.size()); ++i) names.push_back(all[i]->path.str());
  return fmt::format("{}, loaded by {}{}", runtime.path.str(), join(names, ", "),
                     all.size() > 3 ? fmt::format(" and {} more", all.size() - 3) : "");
}

void check_driver_library(Audit& audit, const Loader& loader, const Binary& binary) {
  const RootPath directory = binary.path.parent();
  const bool is_first = std::ranges::any_of(
      loader.library_path(), [&](const RootPath& one) { return audit.inventory.resolve(one) == directory; });
  if (directory.name() == "stubs") {
    // A stub is for linking. It does harm only under the name that programs ask for.
    if (loader.found_by_default(binary.linkage->soname) == binary.path)
      audit.add("DriverLibrary", Severity::Error, binary.path.str(),
                "a stub of " + binary.linkage->soname +
                    " is on the loader's path, where it can hide the host's driver",
                "take the stubs out of LD_LIBRARY_PATH and ld.so.conf, and remove links to them");
  } else if (directory.str().find("/compat") == std::string::npos || is_first) {
    audit.add("DriverLibrary", Severity::Warning, binary.path.str(),
              binary.path.name() + " is part of the driver, which must match the host's kernel module",
              "remove it: the container runtime supplies the host's");
  }
}

}  // namespace

bool is_gpu_runtime(const Binary& binary) {
  const std::string stem = cut(binary.linkage->soname, '.').before;
  return stem == "libamdhip64" || stem == "libhsa-runtime64" || stem == "libcudart";
}

void check_runtimes(Audit& audit, const Loader& loader, const RuntimeUsers& users) {
  std::map<std::string, std::vector<const Binary*>> copies;
  for (const Binary& binary : loader.binaries()) {
    if (is_driver_library(binary.linkage->soname.empty() ? binary.path.name() : binary.linkage->soname))
      check_driver_library(audit, loader, binary);
    if (!is_gpu_runtime(binary)) continue;
    std::vector<const Binary*>& known = copies[cut(binary.linkage->soname, '.').before];
    if (std::ranges::none_of(known, [&](const Binary* other) { return is_same_file(binary, *other); }))
      known.push_back(&binary);
  }
  for (const auto& [name, binaries] : copies) {
    if (binaries.size() < 2) continue;
    std::vector<std::string> phrases;
    for (const Binary* binary : binaries) phrases.push_back(with_its_users(*binary, users));
    // Copies of CUDA's runtime share the one driver; each copy of ROCm's takes the GPU for its own.
    audit.add("TwoRuntimes", name == "libcudart" ? Severity::Note : Severity::Warning,
              binaries[0]->path.str(),
              fmt::format("there are {} different copies of {}: {}", binaries.size(), name,
                          join(phrases, "; and ")),
              "keep one, or make the others links to it: a process that loads two can crash or see no GPU");
  }
}

}  // namespace slipway::audit
