// Reduces a container's first process to Docker's default privileges, with a seccomp deny list, a smaller set
// of capabilities, and a change of user.

#include "sandbox/supervisor/privileges.hpp"

#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <initializer_list>

#include "base/error.hpp"
#include "sandbox/seccomp_filter.hpp"

namespace slipway::sandbox {
namespace {

constexpr uint32_t capability_mask(std::initializer_list<unsigned> capabilities) {
  uint32_t mask = 0;
  for (const unsigned capability : capabilities) mask |= 1U << capability;
  return mask;
}

// Docker's default capabilities. All their numbers are below 32.
constexpr uint32_t kContainerCapabilities = capability_mask(
    {CAP_AUDIT_WRITE, CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_FOWNER, CAP_FSETID, CAP_KILL, CAP_MKNOD,
     CAP_NET_BIND_SERVICE, CAP_NET_RAW, CAP_SETFCAP, CAP_SETGID, CAP_SETPCAP, CAP_SETUID, CAP_SYS_CHROOT});

bool is_container_capability(unsigned capability) {
  return capability < 32 && (kContainerCapabilities & (1U << capability)) != 0;
}

// Docker's seccomp profile is an allow list. A short deny list suffices here, because the missing
// capabilities already forbid most of what Docker's profile forbids.
void deny_dangerous_syscalls() {
  SeccompFilter filter;
  // By default libseccomp sets no_new_privs, which would break setuid programs.
  filter.set_attribute(SCMP_FLTATR_CTL_NNP, 0);
#if defined(__x86_64__)
  filter.try_add_architecture(SCMP_ARCH_X86);
#endif
  const auto deny = [&](const char* name, int code, const std::vector<scmp_arg_cmp>& conditions = {}) {
    filter.add_rule(SCMP_ACT_ERRNO(code), seccomp_syscall_resolve_name(name), conditions);
  };

  // The kernel's keyrings have no namespace.
  for (const char* name : {"add_key", "keyctl", "request_key"}) deny(name, EPERM);

  // These interfaces have a record of privilege escalation.
  for (const char* name : {"bpf", "perf_event_open", "userfaultfd", "syslog", "io_uring_setup",
                           "io_uring_enter", "io_uring_register"}) {
    deny(name, EPERM);
  }

  // A process has every capability in a user namespace that it creates.
  for (const char* name : {"clone", "unshare"}) {
    deny(name, EPERM, {masked_argument_equals(0, CLONE_NEWUSER, CLONE_NEWUSER)});
  }
  // A filter cannot see the flags of clone3, which are in memory. ENOSYS makes the C library use clone.
  deny("clone3", ENOSYS);

  // TIOCSTI injects keystrokes into a terminal.
  deny("ioctl", EPERM, {int_argument_equals(1, TIOCSTI)});

  const int result = filter.load();
  if (result != 0) throw os_error("filter a container's system calls", -result);
}

// The bounding set limits the capabilities that a later exec can grant, even to a setuid program.
void limit_bounding_set() {
  // PR_CAPBSET_READ fails for the first number that this kernel does not know.
  for (unsigned capability = 0; ::prctl(PR_CAPBSET_READ, capability) >= 0; ++capability) {
    if (is_container_capability(capability)) continue;
    if (::prctl(PR_CAPBSET_DROP, capability) != 0) throw os_error("drop a container's capabilities");
  }
}

// The uid is changed last, because the other changes need root's capabilities.
void switch_to_user(const User& user) {
  const bool succeeded = ::setgroups(user.groups.size(), user.groups.data()) == 0 &&
                         ::setgid(user.gid) == 0 && ::setuid(user.uid) == 0;
  if (!succeeded) throw os_error("become the user " + std::to_string(user.uid));
}

void limit_current_capabilities() {
  // The first element holds capabilities 0 to 31, and the second element holds the higher capabilities.
  using CapabilitySets = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  CapabilitySets current{};
  if (::syscall(SYS_capget, &header, current.data()) != 0) throw os_error("read this process's capabilities");

  const uint32_t kept = kContainerCapabilities & current.front().permitted;
  CapabilitySets limited{};
  limited.front() = {.effective = kept, .permitted = kept, .inheritable = 0};
  if (::syscall(SYS_capset, &header, limited.data()) != 0) throw os_error("drop a container's capabilities");
}

}  // namespace

void drop_privileges(const std::optional<User>& user) {
  // The filter comes first. Without no_new_privs, loading a filter needs CAP_SYS_ADMIN.
  deny_dangerous_syscalls();
  limit_bounding_set();
  if (user) switch_to_user(*user);
  limit_current_capabilities();
}

}  // namespace slipway::sandbox
