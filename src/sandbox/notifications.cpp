// Installs a seccomp filter that has a listener, with the features that the running kernel offers.

#include "sandbox/notifications.hpp"

#include <linux/filter.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "sandbox/process_memory.hpp"

namespace slipway::sandbox {
namespace {

// The oldest kernel headers that Slipway builds with lack these three constants.

// SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, from Linux 5.19.
// Once the supervisor has received a call, only a fatal signal can interrupt the call.
constexpr unsigned long kFilterFlagWaitKillable = 1UL << 5;
// SECCOMP_IOCTL_NOTIF_SET_FLAGS, from Linux 6.6.
constexpr unsigned long kIoctlSetListenerFlags = SECCOMP_IOW(4, __u64);
// SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP.
constexpr unsigned long kListenerFlagSyncWakeUp = 1;

}  // namespace

Fd load_with_listener(const SeccompFilter& filter) {
  // The filter is loaded without libseccomp, because libseccomp 2.5 cannot set kFilterFlagWaitKillable.
  std::string bytes = filter.to_bpf();
  const sock_fprog program{.len = static_cast<uint16_t>(bytes.size() / sizeof(sock_filter)),
                           .filter = reinterpret_cast<sock_filter*>(bytes.data())};

  // An older kernel rejects the flag, so the second attempt goes without the flag.
  for (const unsigned long extra_flag : {kFilterFlagWaitKillable, 0UL}) {
    const unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | extra_flag;
    const long listener = ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
    if (listener >= 0) return {static_cast<int>(listener), "a container's system calls"};
  }
  return {};
}

void wake_on_same_core(const Fd& listener) {
  ::ioctl(listener.get(), kIoctlSetListenerFlags, kListenerFlagSyncWakeUp);
}

std::optional<seccomp_notif> receive_call(const Fd& listener) {
  while (true) {
    seccomp_notif call{};
    if (::ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) == 0) return call;

    // The ioctl fails if a signal has interrupted the caller, and can then be repeated.
    // A recent kernel also fails the ioctl once the last process has exited, and a repeat would spin.
    pollfd state{.fd = listener.get(), .events = POLLIN};
    if (::poll(&state, 1, /*timeout=*/0) > 0 && (state.revents & POLLHUP) != 0) return std::nullopt;
  }
}

void send_response(const Fd& listener, const seccomp_notif_resp& response) {
  ::ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
}

// rt_sigaction(signal, action, old_action, size)
void add_restart_flag(const Fd& listener, const seccomp_notif& call) {
  const uint64_t action_address = call.data.args[1];
  if (action_address == 0) return;

  // In the kernel's struct sigaction, the flags come directly after the pointer to the handler.
  const uint64_t flags_address = action_address + sizeof(void*);
  const auto caller = static_cast<pid_t>(call.pid);
  unsigned long flags = 0;
  if (!read_process_memory(caller, flags_address, &flags, sizeof flags) || (flags & SA_RESTART) != 0) return;

  // If a signal has interrupted the call, the caller may be using this memory for something else.
  if (::ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id) != 0) return;
  flags |= SA_RESTART;
  write_process_memory(caller, flags_address, &flags, sizeof flags);
}

}  // namespace slipway::sandbox
