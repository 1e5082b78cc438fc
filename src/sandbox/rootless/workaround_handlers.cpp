// Workarounds that keep particular programs working in a rootless container, where seccomp hands some system
// calls to the supervisor, a Slipway process outside the container. Each handler patches an argument in the
// calling process's memory, and then passes the call on to the kernel.

#include <csignal>
#include <string>
#include <string_view>

#include "sandbox/notifications.hpp"
#include "sandbox/rootless/handlers.hpp"

namespace slipway::sandbox {
namespace {

// rt_sigaction(SIGCHLD, action, old_action, size)
Reply add_sa_restart_for_sigchld(const Caller& caller) {
  add_restart_flag(caller.listener(), caller.notification());
  return kPassToKernel;
}

// mount(source, target, type, flags, options)
//
// mmdebstrap mounts devpts with the "tty" group, whose id is 5. That id does not exist in the user namespace,
// so the mount would fail. The 5 is replaced with 0.
Reply replace_tty_group_of_devpts(const Caller& caller) {
  if (caller.read_string(caller.argument(2)) != "devpts") return kPassToKernel;

  constexpr std::string_view kTtyGroupOption = "id=5,";
  const uint64_t options_address = caller.argument(4);
  const std::string options = caller.read_string(options_address).value_or("");
  const size_t position = options.find(kTtyGroupOption);
  if (position != std::string::npos) {
    const uint64_t digit_address = options_address + position + kTtyGroupOption.find('5');
    caller.write_memory(digit_address, "0", 1);
  }
  return kPassToKernel;
}

}  // namespace

SyscallHandlers workaround_handlers() {
  const ArgumentCondition is_sigchld{.argument = 0, .value = SIGCHLD};
  return {{"rt_sigaction", add_sa_restart_for_sigchld, {is_sigchld}}, {"mount", replace_tty_group_of_devpts}};
}

}  // namespace slipway::sandbox
