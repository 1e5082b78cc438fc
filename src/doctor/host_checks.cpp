// Runs the checks of `slipway doctor`, and implements those for cgroup limits, free disk space and optional
// programs. Also stops a build early if the host cannot run containers. The "store" is Slipway's local
// directory of images and cached steps.

#include "doctor/host_checks.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <optional>
#include <system_error>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/owners.hpp"
#include "base/process.hpp"
#include "base/self.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "doctor/confinement.hpp"
#include "doctor/container_checks.hpp"
#include "sandbox/budget.hpp"
#include "sandbox/cgroups.hpp"
#include "store/scratch.hpp"

namespace slipway::doctor {
namespace {

// With less free space, the disk check warns that the build of a PyTorch image may not fit.
constexpr uint64_t kRecommendedFreeBytes = 50'000'000'000;

// A program of the host that only some features need.
struct OptionalProgram {
  const char* name;
  const char* package;  // what to install
  const char* feature;  // what needs the program
};

constexpr std::array<OptionalProgram, 5> kOptionalPrograms{{
    {.name = "git", .package = "git", .feature = "git sources"},
    {.name = "python3", .package = "Python 3.10 or later with pip", .feature = "locking a stack"},
    {.name = "mmdebstrap", .package = "mmdebstrap", .feature = "bootstrapped bases"},
    {.name = "mksquashfs", .package = "squashfs-tools", .feature = "type=squashfs"},
    {.name = "sbatch", .package = "slurm-client", .feature = "--executor slurm"},
}};

const char* cgroup_version() {
  if (sandbox::current_process_cgroups().empty()) return "none";
  if (is_file("/sys/fs/cgroup/cgroup.controllers")) return "version 2";
  return "version 1";
}

// Slipway only reads the limits of cgroups, so this check cannot fail.
HostCheck check_cgroups() {
  const sandbox::Budget budget = sandbox::Budget::claim({}, {});
  return {.subject = "cgroups",
          .found = fmt::format("{}; you have {} and {} cores", cgroup_version(), format_memory(budget.memory),
                               budget.cpus),
          .consequence = "compilers are paused to keep within those limits; no cgroup is created"};
}

HostCheck check_disk(store::Store& store) {
  const uint64_t free_bytes = free_space(store.local());
  HostCheck check{.subject = "disk",
                  .found = fmt::format("{} has {} free", store.local().string(), format_size(free_bytes)),
                  .consequence = "the whole store is in that directory"};

  if (const auto file_system = store::unsuitable_file_system(store.root())) {
    check.found += "; the store is on " + *file_system;
  }
  if (store.is_split()) {
    check.consequence =
        "working files go to that directory, and only blobs and names go to " + store.root().string();
  }
  if (free_bytes < kRecommendedFreeBytes) {
    check.status = HostCheck::Status::Limited;
    check.admin_request =
        "give you a local disk with 50 GB or more for a PyTorch image, for use as SLIPWAY_SCRATCH";
  }
  if (!is_real_root() && store::is_mounted_noexec(store.local())) {
    check.status = HostCheck::Status::Limited;
    check.found += ", and is mounted with noexec";
    check.consequence = "a step that runs a program or loads a library from a cache mount fails";
    check.admin_request = "give you a local disk that is mounted without noexec, for use as SLIPWAY_SCRATCH";
  }
  return check;
}

// Whether Python is fit to "lock a stack": to resolve exact package versions for an image's TOML description.
// Python imports modules from its working directory, so the test runs in "/" and not in the user's project.
bool python_can_lock_stacks() {
  const Command test{.args = {"python3", "-c", "import pip, sys; sys.exit(sys.version_info < (3, 10))"},
                     .directory = "/"};
  return run_command(test).status == 0;
}

bool is_usable(const std::string& program) {
  if (!find_program(program)) return false;
  return program != "python3" || python_can_lock_stacks();
}

HostCheck check_programs() {
  std::vector<std::string> installed_programs;
  std::vector<std::string> missing_packages;
  std::vector<std::string> missing_features;
  for (const OptionalProgram& program : kOptionalPrograms) {
    if (is_usable(program.name)) {
      installed_programs.emplace_back(program.name);
    } else {
      missing_packages.emplace_back(program.package);
      missing_features.emplace_back(program.feature);
    }
  }

  HostCheck check{.subject = "programs",
                  .found = "no optional program is installed",
                  .consequence = "nothing else is needed"};
  if (!installed_programs.empty()) check.found = "you have " + join(installed_programs, ", ");
  if (!missing_features.empty()) {
    check.status = HostCheck::Status::Limited;
    check.consequence = "everything works except " + join(missing_features, ", ");
    check.admin_request = "install " + join(missing_packages, ", ");
  }
  return check;
}

// The key under which the store remembers that containers work. The answer may differ after a reboot, in
// another user namespace, and when the store is a volume of containers with different settings.
std::string container_probe_key() {
  std::error_code ignored;
  const fs::path user_namespace = fs::read_symlink("/proc/self/ns/user", ignored);
  return fmt::format("containers {} {} {}", store::current_boot(), user_namespace.string(),
                     Confinement::of_this_process().fingerprint());
}

}  // namespace

std::vector<HostCheck> check_host(store::Store& store) {
  std::vector<HostCheck> checks = check_containers(store);
  checks.push_back(check_cgroups());
  checks.push_back(check_disk(store));
  checks.push_back(check_programs());
  return checks;
}

void require_containers(store::Store& store) {
  const std::string probe_key = container_probe_key();
  if (store.index().has(store::RecordKind::Probe, probe_key)) return;

  std::vector<std::string> findings;
  std::vector<std::string> requests;
  for (const HostCheck& check : check_containers(store)) {
    if (check.status != HostCheck::Status::Blocked) continue;
    findings.push_back(check.found);
    requests.push_back(check.admin_request);
  }
  if (!findings.empty()) {
    throw Error(Fault::Host, "this host cannot run a step: " + join(findings, "; "))
        .remedy("ask an administrator to " + join(requests, ", and to ") + "; slipway doctor says more");
  }
  store.index().put(store::RecordKind::Probe, probe_key, "yes");
}

}  // namespace slipway::doctor
