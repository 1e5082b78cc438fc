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
#include "base/self.hpp"
#include "base/text.hpp"
#include "sandbox/cgroups.hpp"
#include "sandbox/container.hpp"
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
std::string namespaces_remedy() {
  if (read_sysctl("user/max_user_namespaces") == 0) {
    return "set the sysctl user.max_user_namespaces to 15000 or so";
  }
  if (read_sysctl("kernel/unprivileged_userns_clone") == 0) {
    return "set the sysctl kernel.unprivileged_userns_clone to 1";
  }
  if (read_sysctl("kernel/apparmor_restrict_unprivileged_userns") == 1) {
    return "add an AppArmor profile that grants Slipway userns, or set the sysctl "
           "kernel.apparmor_restrict_unprivileged_userns to 0";
  }
  return "allow user namespaces; if Slipway runs in a container, turn off the container's seccomp and "
         "AppArmor profiles and unmask its /proc";
}

// Runs `slipway --version` in new namespaces.
HostCheck check_namespaces(store::Store& store) {
  if (is_real_root()) {
    return {.subject = "namespaces", .found = "you are root", .consequence = "steps need no user namespace"};
  }

  std::vector<std::string> command = self_command();
  command.emplace_back("--version");
  const std::optional<std::string> error = sandbox_setup_error(
      [&] { sandbox::run_as_root({.args = command, .on_output = discard_output}, store.owners().table()); });
  if (error) {
    return {.subject = "namespaces",
            .status = HostCheck::Status::Blocked,
            .found = *error,
            .consequence = kNoRunWorks,
            .admin_request = namespaces_remedy()};
  }
  return {.subject = "namespaces",
          .found = "you may create user, mount and PID namespaces",
          .consequence = "each step runs as root of its own user namespace"};
}

std::string overlay_remedy(store::Store& store) {
  if (store::unsuitable_file_system(store.local())) {
    return "give you a directory on a local disk, for use as SLIPWAY_SCRATCH";
  }
  if (!is_real_root() && kernel_version() < kRootlessOverlayKernel) {
    return "install Linux 5.11 or later, in place of " + kernel_release();
  }
  return "load the overlay module, and allow mounts in namespaces";
}

// Starts a container on an empty overlay. The container has no program to run, but the mounts come first.
HostCheck check_overlay(store::Store& store) {
  const TempDir scratch = store.scratch();
  for (const char* name : {"lower", "upper", "work"}) create_private_directory(scratch.path() / name);

  const std::optional<std::string> error = sandbox_setup_error([&] {
    sandbox::run({.base = scratch.path(),
                  .scratch = scratch.path(),
                  .root = {.lowers = {"lower"}, .upper = "upper", .work = "work"},
                  .args = {"/absent"},
                  .owners = store.owners().table()},
                 {.output = discard_output});
  });
  if (error) {
    return {.subject = "overlay",
            .status = HostCheck::Status::Blocked,
            .found = *error,
            .consequence = kNoRunWorks,
            .admin_request = overlay_remedy(store)};
  }
  return {.subject = "overlay",
          .found = "a container's root can be mounted",
          .consequence = "a step's changes are read from the overlay's upper directory"};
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
  const HostCheck namespaces = check_namespaces(store);

  HostCheck overlay{.subject = "overlay",
                    .status = HostCheck::Status::Limited,
                    .found = "an overlay mount cannot be tried without namespaces"};
  if (namespaces.status != HostCheck::Status::Blocked) overlay = check_overlay(store);

  return {namespaces, overlay, check_ids(store)};
}

}  // namespace slipway::doctor
