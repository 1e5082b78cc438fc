// Tests whether this host can run a Dockerfile's RUN steps, and words a request to an administrator for
// whatever is missing.
//
// A RUN step needs three things from the host:
//   - Namespaces. In a rootless build, the step runs as root of a user namespace.
//   - An overlay mount for the step's root. Rootless overlay mounts need Linux 5.11.
//   - File owners. A rootless build has a single uid, so Slipway emulates other users. The emulation keeps
//     owners in user xattrs, and reads the arguments of system calls from the memory of the step's processes.

#include "doctor/container_checks.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/owners.hpp"
#include "base/self.hpp"
#include "base/text.hpp"
#include "doctor/confinement.hpp"
#include "doctor/obstacles.hpp"
#include "sandbox/container.hpp"
#include "sandbox/kernel_files.hpp"
#include "store/scratch.hpp"

namespace slipway::doctor {
namespace {

struct KernelVersion {
  int major_number = 0;
  int minor_number = 0;

  auto operator<=>(const KernelVersion&) const = default;
};

constexpr KernelVersion kRootlessOverlayKernel{5, 11};
// On older kernels, a signal can interrupt a system call while Slipway is emulating the call.
constexpr KernelVersion kReliableEmulationKernel{5, 19};
// With this value of kernel.yama.ptrace_scope, no process may read the memory of another process.
constexpr uint64_t kPtraceForbidden = 3;

constexpr const char* kNoRunWorks = "a build works only if it has no RUN step to run";
constexpr const char* kNoOwnerEmulation = "file owners cannot be emulated";

// Such as "6.1.0-18-amd64".
std::string kernel_release() {
  utsname names{};
  ::uname(&names);
  return static_cast<const char*>(names.release);
}

KernelVersion kernel_version() {
  // The added ".0" makes sure that there are at least two numbers.
  const std::vector<std::string> numbers = split(cut(kernel_release(), '-').before + ".0", '.');
  return {.major_number = parse_number<int>(numbers[0]).value_or(0),
          .minor_number = parse_number<int>(numbers[1]).value_or(0)};
}

auto read_sysctl(const char* path) { return sandbox::number_in(fs::path("/proc/sys") / path); }

void discard_output(std::string_view /*data*/) {}

// Calls a function that runs a program in a sandbox. Returns the error message if the sandbox's setup fails.
std::optional<std::string> sandbox_setup_error(const std::function<void()>& run_in_sandbox) {
  try {
    run_in_sandbox();
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    // Fault::Step means that the program could not be started, so the setup before that has worked.
    if (error.fault() != Fault::Step) return error.what();
  }
  return std::nullopt;
}

// Each Linux distribution has its own switch for turning user namespaces off.
std::string user_namespaces_sysctl_request() {
  if (is_real_root()) return "";
  if (read_sysctl("user/max_user_namespaces") == 0) {
    return "set the sysctl user.max_user_namespaces to 15000 or so";
  }
  if (read_sysctl("kernel/unprivileged_userns_clone") == 0) {
    return "set the sysctl kernel.unprivileged_userns_clone to 1";
  }
  return "";
}

Evidence collect_evidence(const Confinement& confinement) {
  return {
      .confinement = confinement,
      .refusals = try_container_operations(),
      .seccomp_refuses_user_namespaces = seccomp_refuses_user_namespaces(),
      .sysctl_request = user_namespaces_sysctl_request(),
      .apparmor_restricts_user_namespaces = read_sysctl("kernel/apparmor_restrict_unprivileged_userns") == 1};
}

HostCheck blocked_by(const char* subject, const std::vector<Obstacle>& obstacles) {
  std::vector<std::string> findings;
  std::vector<std::string> requests;
  for (const Obstacle& obstacle : obstacles) {
    findings.push_back(obstacle.found);
    requests.push_back(obstacle.admin_request);
  }
  return {.subject = subject,
          .status = HostCheck::Status::Blocked,
          .found = join(findings, "; "),
          .consequence = kNoRunWorks,
          .admin_request = join(requests, ", and to ")};
}

// Runs `slipway --version` in new namespaces, with emulated users.
std::optional<std::string> emulation_error(store::Store& store) {
  if (is_real_root()) return std::nullopt;
  std::vector<std::string> command = self_command();
  command.emplace_back("--version");
  return sandbox_setup_error(
      [&] { sandbox::run_as_root({.args = command, .on_output = discard_output}, store.owners().table()); });
}

// Starts a container on an empty overlay. The container has no program to run, but the mounts come first.
std::optional<std::string> container_error(store::Store& store) {
  const TempDir scratch = store.scratch();
  for (const char* name : {"lower", "upper", "work"}) create_private_directory(scratch.path() / name);
  return sandbox_setup_error([&] {
    sandbox::run({.base = scratch.path(),
                  .scratch = scratch.path(),
                  .root = {.lowers = {"lower"}, .upper = "upper", .work = "work"},
                  .args = {"/absent"},
                  .owners = store.owners().table()},
                 {.output = discard_output});
  });
}

// A step with --network=none needs a network namespace too, and must start its loopback interface.
std::optional<Obstacle> network_obstacle(const Confinement& confinement) {
  if (confinement.is_real_root && !confinement.has_capability(CAP_NET_ADMIN)) {
    return Obstacle{"root lacks CAP_NET_ADMIN", capabilities_request({"NET_ADMIN"})};
  }
  if (read_sysctl("user/max_net_namespaces") == 0) {
    return Obstacle{"network namespaces are turned off",
                    "set the sysctl user.max_net_namespaces to 15000 or so"};
  }
  return std::nullopt;
}

HostCheck working_namespaces(const Confinement& confinement) {
  if (const std::optional<Obstacle> obstacle = network_obstacle(confinement)) {
    return {.subject = "namespaces",
            .status = HostCheck::Status::Limited,
            .found = obstacle->found,
            .consequence = "a step with --network=none fails, and stacks have such steps",
            .admin_request = obstacle->admin_request};
  }
  if (confinement.is_real_root) {
    return {.subject = "namespaces", .found = "you are root", .consequence = "steps need no user namespace"};
  }
  return {.subject = "namespaces",
          .found = "you may create user, mount and PID namespaces",
          .consequence = "each step runs as root of its own user namespace"};
}

std::optional<Obstacle> file_system_obstacle(store::Store& store) {
  const std::optional<std::string> file_system = store::unsuitable_file_system(store.local());
  if (!file_system) return std::nullopt;

  Obstacle obstacle{
      .found = store.local().string() + " is on " + *file_system + ", which cannot hold an overlay",
      .admin_request = "give you a directory on a local disk, for use as SLIPWAY_SCRATCH"};
  // That is the root file system of a container.
  if (*file_system == store::kOverlayfs) {
    obstacle.admin_request = "start the container with a volume, as in -v slipway:" + store.root().string();
  }
  return obstacle;
}

HostCheck failed_overlay(store::Store& store, const std::string& error) {
  Obstacle obstacle{.found = error,
                    .admin_request = "load the overlay module, and allow mounts in namespaces"};
  if (!is_real_root() && kernel_version() < kRootlessOverlayKernel) {
    obstacle.admin_request = "install Linux 5.11 or later, in place of " + kernel_release();
  }
  return blocked_by("overlay", {file_system_obstacle(store).value_or(obstacle)});
}

HostCheck untried_overlay(store::Store& store) {
  if (const std::optional<Obstacle> obstacle = file_system_obstacle(store)) {
    return blocked_by("overlay", {*obstacle});
  }
  return {.subject = "overlay",
          .status = HostCheck::Status::Limited,
          .found = "an overlay mount cannot be tried without namespaces"};
}

// Returns the checks "namespaces" and "overlay".
// A real container decides whether steps work. The single operations are tried only to explain a failure.
std::vector<HostCheck> check_namespaces_and_overlay(store::Store& store, const Confinement& confinement) {
  const std::optional<std::string> namespaces_error = emulation_error(store);
  std::optional<std::string> overlay_error;
  if (!namespaces_error) overlay_error = container_error(store);

  std::vector<Obstacle> obstacles;
  if (namespaces_error || overlay_error) obstacles = find_obstacles(collect_evidence(confinement));
  if (namespaces_error && obstacles.empty()) {
    obstacles.push_back({*namespaces_error, "allow user namespaces, and seccomp filters with a listener"});
  }
  if (const std::vector<std::string> names = missing_capabilities(confinement); !names.empty()) {
    obstacles.push_back({"root lacks CAP_" + join(names, ", CAP_"), capabilities_request(names)});
  }

  if (!obstacles.empty()) {
    if (const std::optional<Obstacle> obstacle = network_obstacle(confinement))
      obstacles.push_back(*obstacle);
    return {blocked_by("namespaces", obstacles), untried_overlay(store)};
  }
  if (overlay_error) return {working_namespaces(confinement), failed_overlay(store, *overlay_error)};
  return {working_namespaces(confinement),
          {.subject = "overlay",
           .found = "a container's root can be mounted",
           .consequence = "a step's changes are read from the overlay's upper directory"}};
}

// Each line of /etc/subuid starts with a uid or a user name, and a colon.
bool has_subordinate_ids() {
  const passwd* user = ::getpwuid(::geteuid());
  if (::access("/etc/subuid", R_OK) != 0) return false;

  const std::string lines = "\n" + read_file("/etc/subuid");
  const auto has_line_for = [&](const std::string& owner) {
    return lines.find("\n" + owner + ":") != std::string::npos;
  };
  return has_line_for(std::to_string(::geteuid())) || (user != nullptr && has_line_for(user->pw_name));
}

HostCheck check_ids(store::Store& store) {
  if (is_real_root()) {
    return {.subject = "ids",
            .found = "you may use every uid and gid",
            .consequence = "file owners need no emulation"};
  }

  const TempDir scratch = store.scratch();
  const Fd directory = Fd::open(scratch.path(), O_PATH);
  if (!store.owners().read(directory, directory.status())) {
    return {.subject = "ids",
            .status = HostCheck::Status::Blocked,
            .found = store.local().string() + " does not support user xattrs",
            .consequence = kNoOwnerEmulation,
            .admin_request =
                "mount that file system with user_xattr, or give you another local directory for use as "
                "SLIPWAY_SCRATCH"};
  }
  if (read_sysctl("kernel/yama/ptrace_scope") == kPtraceForbidden) {
    return {.subject = "ids",
            .status = HostCheck::Status::Blocked,
            .found = "no process may read the memory of another process",
            .consequence = kNoOwnerEmulation,
            .admin_request = "set the sysctl kernel.yama.ptrace_scope to 2 or less"};
  }
  if (!may_read_process_memory()) {
    return blocked_by("ids", {{"a seccomp filter refuses process_vm_readv", kSeccompRequest}});
  }

  HostCheck check{
      .subject = "ids", .found = "you have a single id", .consequence = "other users are emulated"};
  if (has_subordinate_ids()) check.found = "you have subordinate ids, which are not needed";
  if (kernel_version() < kReliableEmulationKernel) {
    check.status = HostCheck::Status::Limited;
    check.consequence += "; on this kernel a signal can disturb the emulation";
    check.admin_request = "install Linux 5.19 or later";
  }
  return check;
}

}  // namespace

std::vector<HostCheck> check_containers(store::Store& store) {
  std::vector<HostCheck> checks = check_namespaces_and_overlay(store, Confinement::of_this_process());
  checks.push_back(check_ids(store));
  return checks;
}

}  // namespace slipway::doctor
