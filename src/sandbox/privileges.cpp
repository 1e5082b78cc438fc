#include "sandbox/privileges.hpp"

#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <memory>

#include "base/error.hpp"

namespace slipway::sandbox {
namespace {

constexpr uint32_t kCapabilities =
    1U << CAP_AUDIT_WRITE | 1U << CAP_CHOWN | 1U << CAP_DAC_OVERRIDE | 1U << CAP_FOWNER | 1U << CAP_FSETID |
    1U << CAP_KILL | 1U << CAP_MKNOD | 1U << CAP_NET_BIND_SERVICE | 1U << CAP_NET_RAW | 1U << CAP_SETFCAP |
    1U << CAP_SETGID | 1U << CAP_SETPCAP | 1U << CAP_SETUID | 1U << CAP_SYS_CHROOT;

// The filter lists what is refused rather than what is allowed: the capabilities already bar most of what
// Docker's list does. What is left are the kernel's key rings, which have no namespace, and interfaces with a
// record of privilege escalation.
void filter_system_calls() {
  const std::unique_ptr<void, void (*)(void*)> filter(seccomp_init(SCMP_ACT_ALLOW), seccomp_release);
  int result = seccomp_attr_set(filter.get(), SCMP_FLTATR_CTL_NNP, 0);
#if defined(__x86_64__)
  seccomp_arch_add(filter.get(), SCMP_ARCH_X86);
#endif
  const auto refuse = [&](const char* call, int code, std::optional<scmp_arg_cmp> when = std::nullopt) {
    result = std::min(
        result, seccomp_rule_add_array(filter.get(), SCMP_ACT_ERRNO(code), seccomp_syscall_resolve_name(call),
                                       when ? 1 : 0, when ? &*when : nullptr));
  };
  for (const char* call : {"add_key", "keyctl", "request_key", "bpf", "perf_event_open", "userfaultfd",
                           "syslog", "io_uring_setup", "io_uring_enter", "io_uring_register"})
    refuse(call, EPERM);
  // A new user namespace would give a step every capability over it. clone3 hides its flags from a filter, so
  // it reports that it does not exist, and the C library falls back to clone.
  for (const char* call : {"clone", "unshare"})
    refuse(call, EPERM, scmp_arg_cmp{0, SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER});
  refuse("clone3", ENOSYS);
  refuse("ioctl", EPERM, scmp_arg_cmp{1, SCMP_CMP_MASKED_EQ, 0xffffffff, TIOCSTI});
  if (result == 0) result = seccomp_load(filter.get());
  if (result != 0) throw os_error("filter a container's system calls", -result);
}

void keep_capabilities(uint32_t wanted) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};
  if (::syscall(SYS_capget, &header, sets.data()) != 0) throw os_error("read this process's capabilities");
  wanted &= sets[0].permitted;
  sets = {{{wanted, wanted, 0}, {}}};
  if (::syscall(SYS_capset, &header, sets.data()) != 0) throw os_error("drop a container's capabilities");
}

}  // namespace

void drop_privileges(const std::optional<User>& user) {
  filter_system_calls();
  for (unsigned number = 0; ::prctl(PR_CAPBSET_READ, number) >= 0; ++number) {
    if ((number >= 32 || (kCapabilities >> number & 1) == 0) && ::prctl(PR_CAPBSET_DROP, number) != 0)
      throw os_error("drop a container's capabilities");
  }
  if (user && (::setgroups(user->groups.size(), user->groups.data()) != 0 || ::setgid(user->gid) != 0 ||
               ::setuid(user->uid) != 0))
    throw os_error("become the user " + std::to_string(user->uid));
  keep_capabilities(kCapabilities);
}

}  // namespace slipway::sandbox
