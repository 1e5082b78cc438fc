// Two audit rules about an image's GPU libraries. DriverLibrary reports libraries of NVIDIA's driver, which
// must come from the host. TwoRuntimes reports differing copies of the CUDA, HIP or HSA runtime.

#include "audit/rules/linking/runtimes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace slipway::audit {
namespace {

// A message names this many users of each runtime, and counts the others.
constexpr size_t kMaxListedUsers = 3;

// "libcudart.so.12" gives "libcudart".
std::string soname_stem(const Binary& binary) { return cut(binary.dynamic->soname, '.').before; }

// A stub of the driver library implements nothing.
// It is needed for linking, and does harm only if programs find it under its SONAME.
void check_driver_stub(AuditContext& context, const Loader& loader, const Binary& stub) {
  const std::string& soname = stub.dynamic->soname;
  if (loader.find_on_default_path(soname) != stub.path) return;
  context.add_finding({
      .rule = "DriverLibrary",
      .severity = Severity::Error,
      .message = "a stub of " + soname + " is on the loader's path, where it can hide the host's driver",
      .remedy =
          "take the stubs directory out of LD_LIBRARY_PATH and ld.so.conf, and remove symlinks to the stub",
      .path = stub.path.str(),
  });
}

void check_driver_library(AuditContext& context, const Loader& loader, const Binary& library) {
  // CUDA's forward-compatibility package installs driver libraries into compat/ on purpose.
  // Those libraries are reported only if LD_LIBRARY_PATH or ld.so.conf can put them ahead of the host's
  // driver.
  const RootPath directory = library.path.parent();
  const bool is_compat_library = directory.str().find("/compat") != std::string::npos;
  if (is_compat_library && !loader.is_searched_by_default(directory)) return;

  context.add_finding({
      .rule = "DriverLibrary",
      .severity = Severity::Warning,
      .message = library.path.name() + " is part of the driver, which must match the host's kernel module",
      .remedy = "remove the library: the container runtime supplies the host's copy",
      .path = library.path.str(),
  });
}

void check_driver_libraries(AuditContext& context, const Loader& loader) {
  for (const Binary& binary : loader.binaries()) {
    const std::string& soname = binary.dynamic->soname;
    if (!is_driver_library(soname.empty() ? binary.path.name() : soname)) continue;
    if (binary.is_stub()) {
      check_driver_stub(context, loader, binary);
    } else {
      check_driver_library(context, loader, binary);
    }
  }
}

// An audit usually does not hash files. So an equal build ID and size also count as proof of equal content.
bool are_identical(const Binary& left, const Binary& right) {
  if (left.node->info.content == right.node->info.content) return true;
  const std::string& build_id = left.dynamic->build_id;
  const bool has_same_build_id = !build_id.empty() && build_id == right.dynamic->build_id;
  return has_same_build_id && left.node->info.size == right.node->info.size;
}

// The copies of each runtime, by SONAME stem. Of identical copies, only the first is listed.
std::map<std::string, std::vector<const Binary*>> distinct_runtime_copies(const Loader& loader) {
  std::map<std::string, std::vector<const Binary*>> copies_by_runtime;
  for (const Binary& binary : loader.binaries()) {
    if (!is_gpu_runtime(binary)) continue;
    std::vector<const Binary*>& copies = copies_by_runtime[soname_stem(binary)];
    const auto is_identical = [&](const Binary* copy) { return are_identical(binary, *copy); };
    if (std::ranges::none_of(copies, is_identical)) copies.push_back(&binary);
  }
  return copies_by_runtime;
}

std::string describe_runtime_copy(const Binary& copy, const RuntimeUsers& users_by_copy) {
  const auto entry = users_by_copy.find(&copy);
  if (entry == users_by_copy.end()) return copy.path.str() + ", which nothing loads by its search path";
  const std::vector<const Binary*>& users = entry->second;

  std::vector<std::string> listed_users;
  for (size_t i = 0; i < std::min(kMaxListedUsers, users.size()); ++i) {
    listed_users.push_back(users[i]->path.str());
  }
  std::string description = copy.path.str() + ", loaded by " + join(listed_users, ", ");
  if (users.size() > kMaxListedUsers) {
    description += fmt::format(" and {} more", users.size() - kMaxListedUsers);
  }
  return description;
}

void check_duplicate_runtimes(AuditContext& context, const Loader& loader, const RuntimeUsers& users) {
  for (const auto& [runtime, copies] : distinct_runtime_copies(loader)) {
    if (copies.size() < 2) continue;
    std::vector<std::string> descriptions;
    for (const Binary* copy : copies) descriptions.push_back(describe_runtime_copy(*copy, users));

    // Copies of CUDA's runtime share one driver, and can coexist.
    // Each copy of a ROCm runtime acts as if it had the GPU to itself.
    const Severity severity = runtime == "libcudart" ? Severity::Note : Severity::Warning;
    context.add_finding({
        .rule = "TwoRuntimes",
        .severity = severity,
        .message = fmt::format("there are {} different copies of {}: {}", copies.size(), runtime,
                               join(descriptions, "; and ")),
        .remedy = "keep one copy, or make the others symlinks to that copy: "
                  "a process that loads two copies can crash or see no GPU",
        .path = copies.front()->path.str(),
    });
  }
}

}  // namespace

bool is_gpu_runtime(const Binary& binary) {
  const std::string stem = soname_stem(binary);
  return stem == "libamdhip64" || stem == "libhsa-runtime64" || stem == "libcudart";
}

void check_runtimes_and_driver(AuditContext& context, const Loader& loader, const RuntimeUsers& users) {
  check_driver_libraries(context, loader);
  check_duplicate_runtimes(context, loader, users);
}

}  // namespace slipway::audit
