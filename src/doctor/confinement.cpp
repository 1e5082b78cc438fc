// Reads this process's capabilities, seccomp mode and AppArmor profile, and tries the operations with which a
// container starts, one at a time.

#include "doctor/confinement.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <string_view>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/owners.hpp"
#include "base/text.hpp"
#include "sandbox/kernel_files.hpp"

namespace slipway::doctor {
namespace {

// Container engines, systemd and LXCFS mount something over these paths.
constexpr std::array kMaskableProcPaths{
    "/proc/acpi",    "/proc/asound",   "/proc/bus",   "/proc/cpuinfo",       "/proc/fs",
    "/proc/irq",     "/proc/kallsyms", "/proc/kcore", "/proc/keys",          "/proc/kmsg",
    "/proc/meminfo", "/proc/scsi",     "/proc/sys",   "/proc/sysrq-trigger", "/proc/timer_list"};

bool is_mount_point(const char* path) {
  struct statx status {};
  if (::statx(AT_FDCWD, path, AT_NO_AUTOMOUNT, 0, &status) != 0) return false;
  return (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

// `status` has lines of the form "NAME:<tab>VALUE". Returns 0 for a missing line.
uint64_t hexadecimal_field(const std::string& status, const std::string& name) {
  const std::string line_start = "\n" + name + ":\t";
  const size_t position = status.find(line_start);
  if (position == std::string::npos) return 0;
  const std::string value = cut(std::string_view(status).substr(position + line_start.size()), '\n').before;
  return parse_number<uint64_t>(value, /*base=*/16).value_or(0);
}

// AppArmor's label is "unconfined", or "NAME (MODE)".
std::string enforced_apparmor_profile() {
  const std::string label = sandbox::read_kernel_file("/proc/self/attr/current");
  const size_t mode_start = label.find(" (enforce)");
  if (mode_start == std::string::npos) return "";
  return label.substr(0, mode_start);
}

// The errno of each Operation, in memory that the child shares with this process.
using ErrorCodes = std::array<int, static_cast<size_t>(Operation::PivotRoot) + 1>;

struct IdMaps {
  std::string uids = fmt::format("0 {} 1", ::geteuid());
  std::string gids = fmt::format("0 {} 1", ::getegid());
};

bool write_proc_file(const char* path, std::string_view text) {
  const long file = ::syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CLOEXEC);
  return file >= 0 && ::syscall(SYS_write, file, text.data(), text.size()) >= 0;
}

// Runs in the cloned child. Another thread may have held a lock at the clone, so the child only makes raw
// system calls. The child goes on after a failure, so that one run finds every missing setting.
[[noreturn]] void try_operations_in_child(const IdMaps* id_maps, ErrorCodes& error_codes) {
  const auto attempt = [&](Operation operation, const auto& call) {
    int& error_code = error_codes[static_cast<size_t>(operation)];
    error_code = EPERM;  // stays if a filter kills this process
    error_code = call() ? 0 : errno;
    return error_code == 0;
  };

  attempt(Operation::MapIds, [&] {
    return id_maps == nullptr || (write_proc_file("/proc/self/setgroups", "deny") &&
                                  write_proc_file("/proc/self/uid_map", id_maps->uids) &&
                                  write_proc_file("/proc/self/gid_map", id_maps->gids));
  });
  const bool are_mounts_private = attempt(Operation::Mount, [] {
    return ::syscall(SYS_mount, nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0;
  });
  // Otherwise the new /proc could appear on the host.
  if (are_mounts_private) {
    attempt(Operation::MountProc, [] {
      return ::syscall(SYS_mount, "proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) == 0;
    });
  }
  attempt(Operation::SetHostname, [] {
    return ::syscall(SYS_unshare, CLONE_NEWUTS) == 0 && ::syscall(SYS_sethostname, "a", 1) == 0;
  });
  // A call that is allowed gets as far as looking up the empty paths.
  attempt(Operation::PivotRoot, [] { return ::syscall(SYS_pivot_root, "", "") == 0 || errno == ENOENT; });

  while (true) ::syscall(SYS_exit_group, 0);
}

}  // namespace

Confinement Confinement::of_this_process() {
  const std::string status = read_file("/proc/self/status");
  return {.has_uid_0 = ::geteuid() == 0,
          .is_real_root = slipway::is_real_root(),
          .capabilities = hexadecimal_field(status, "CapEff"),
          .has_seccomp_filter = hexadecimal_field(status, "Seccomp") != 0,
          .apparmor_profile = enforced_apparmor_profile(),
          .is_proc_masked = std::ranges::any_of(kMaskableProcPaths, is_mount_point)};
}

std::string Confinement::fingerprint() const {
  return fmt::format("{} {} {:x} {} {} {}", has_uid_0, is_real_root, capabilities, has_seccomp_filter,
                     is_proc_masked, apparmor_profile);
}

Refusals try_container_operations() {
  void* shared =
      ::mmap(nullptr, sizeof(ErrorCodes), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw os_error("test this host");
  ErrorCodes& error_codes = *static_cast<ErrorCodes*>(shared);

  const IdMaps id_maps;
  const bool needs_user_namespace = !is_real_root();
  int clone_flags = CLONE_NEWNS | CLONE_NEWPID | SIGCHLD;
  if (needs_user_namespace) clone_flags |= CLONE_NEWUSER;

  const auto child = static_cast<pid_t>(::syscall(SYS_clone, clone_flags, 0, 0, 0, 0));
  if (child == 0) try_operations_in_child(needs_user_namespace ? &id_maps : nullptr, error_codes);
  if (child < 0) error_codes[static_cast<size_t>(Operation::CreateNamespaces)] = errno;
  if (child > 0) TEMP_FAILURE_RETRY(::waitpid(child, nullptr, 0));

  Refusals refusals;
  for (size_t i = 0; i < error_codes.size(); ++i) {
    if (error_codes[i] != 0) refusals[static_cast<Operation>(i)] = error_codes[i];
  }
  ::munmap(shared, sizeof(ErrorCodes));
  return refusals;
}

bool seccomp_refuses_user_namespaces() {
  // The kernel answers this invalid combination with EINVAL, and creates nothing. A filter answers first.
  constexpr long kInvalidFlags = CLONE_NEWUSER | CLONE_NEWNS | CLONE_FS;
  return ::syscall(SYS_clone, kInvalidFlags, 0, 0, 0, 0) < 0 && errno != EINVAL;
}

bool may_read_process_memory() {
  char source = 0;
  char copy = 0;
  const iovec from{.iov_base = &source, .iov_len = 1};
  const iovec to{.iov_base = &copy, .iov_len = 1};
  return ::process_vm_readv(::getpid(), &to, 1, &from, 1, 0) == 1;
}

}  // namespace slipway::doctor
