#include "sandbox/emulation.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <thread>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/parallel.hpp"

namespace slipway::sandbox {
namespace {

// These are newer than the oldest headers that we build with.
constexpr unsigned long kWaitKillably = 1UL << 5;           // Linux 5.19
constexpr unsigned long kSetFlags = SECCOMP_IOW(4, __u64);  // Linux 6.6
constexpr unsigned long kWakeOnSameCore = 1;

// A signal ends a call that waits for us, and a shell does not expect `stat` to fail because a child has
// ended. Calls that wait for a signal are never restarted, whatever this flag says.
Answer restart_after_children(const Caller& caller) {
  const uint64_t address = caller[1] + sizeof(void*);  // the kernel's sigaction has the flags second
  if (unsigned long flags = 0;
      caller[1] != 0 && caller.read(address, &flags, sizeof flags) && (flags & SA_RESTART) == 0) {
    flags |= SA_RESTART;
    caller.write(address, &flags, sizeof flags);
  }
  return std::nullopt;
}

// mmdebstrap gives its terminals to the id 5, which does not exist here.
Answer mount_terminals(const Caller& caller) {
  const std::string options =
      caller.text_at(caller[2]) == "devpts" ? caller.text_at(caller[4]).value_or("") : "";
  if (const size_t at = options.find("id=5,"); at != std::string::npos)
    caller.write(caller[4] + at + 3, "0", 1);
  return std::nullopt;
}

std::map<int, Interception> interceptions(const Launch& launch) {
  std::map<int, Interception> by_number;
  const Interception signals{"rt_sigaction", restart_after_children, {{0, UINT32_MAX, SIGCHLD}}};
  for (const auto& list : {identity_calls(), file_calls(launch.user),
                           std::vector{signals, Interception{"mount", mount_terminals}}}) {
    for (const Interception& one : list) {
      // A program of the host finds out that it cannot make devices, and binds the real ones.
      if (launch.is_on_host() && std::string_view(one.call).starts_with("mknod")) continue;
      if (const int number = seccomp_syscall_resolve_name(one.call); number >= 0)
        by_number.emplace(number, one);
    }
  }
  return by_number;
}

std::string compile_filter(const Launch& launch) {
  const std::unique_ptr<void, void (*)(void*)> filter(seccomp_init(SCMP_ACT_ALLOW), seccomp_release);
  int result = seccomp_attr_set(filter.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);
  const auto add = [&](uint32_t action, int call, const std::vector<scmp_arg_cmp>& all) {
    result = std::min(result, seccomp_rule_add_array(filter.get(), action, call,
                                                     static_cast<unsigned>(all.size()), all.data()));
  };
  for (const auto& [number, one] : interceptions(launch)) {
    if (one.when.empty()) add(SCMP_ACT_NOTIFY, number, {});
    for (const auto& [argument, mask, value] : one.when)
      add(SCMP_ACT_NOTIFY, number, {{argument, SCMP_CMP_MASKED_EQ, mask, value}});
  }
  // Its flags are out of a filter's sight. Programs fall back to openat.
  add(SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(openat2), {});
  // su resets every limit, and this one holds the identity.
  add(SCMP_ACT_ERRNO(0), SCMP_SYS(setrlimit), {{0, SCMP_CMP_MASKED_EQ, UINT32_MAX, RLIMIT_LOCKS}});
  add(SCMP_ACT_ERRNO(0), SCMP_SYS(prlimit64),
      {{1, SCMP_CMP_MASKED_EQ, UINT32_MAX, RLIMIT_LOCKS}, {2, SCMP_CMP_NE, 0}});
  const Fd program(::memfd_create("filter", MFD_CLOEXEC), "a filter");
  if (result == 0) result = seccomp_export_bpf(filter.get(), program.get());
  if (result != 0) throw os_error("make a filter for a container's system calls", -result);
  std::string bytes(program.status().st_size, '\0');
  program.read_at(bytes, 0);
  return bytes;
}

struct Answerer {
  Fd listener;
  std::map<int, Interception> calls;
  Emulated all;

  [[noreturn]] void serve() {
    for (;;) {
      seccomp_notif call{};
      if (::ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) continue;
      const Answer answer = calls.at(call.data.nr).answer(Caller(all, listener, call));
      const seccomp_notif_resp response{
          .id = call.id,
          .val = std::max<int64_t>(answer.value_or(0), 0),
          .error = static_cast<int32_t>(std::min<int64_t>(answer.value_or(0), 0)),
          .flags = answer ? 0 : uint32_t{SECCOMP_USER_NOTIF_FLAG_CONTINUE}};
      ::ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
    }
  }
};

}  // namespace

Fd intercept_calls(const Launch& launch) {
  rlimit identity{};
  ::getrlimit(RLIMIT_LOCKS, &identity);
  identity.rlim_cur = 0;
  ::setrlimit(RLIMIT_LOCKS, &identity);
  // libseccomp 2.5 cannot load a filter with the flag that keeps signals from ending a call once we have it.
  std::string bytes = compile_filter(launch);
  const sock_fprog program{static_cast<uint16_t>(bytes.size() / sizeof(sock_filter)),
                           reinterpret_cast<sock_filter*>(bytes.data())};
  for (const unsigned long flag : {kWaitKillably, 0UL}) {
    const long listener =
        ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER | flag, &program);
    if (listener >= 0) return {static_cast<int>(listener), "a container's system calls"};
  }
  throw os_error("intercept a container's system calls").remedy("slipway doctor says what this host lacks");
}

void answer_calls(const Launch& launch, Fd listener, pid_t command) {
  std::set<uint64_t> users_mounts;
  for (const Launch::Mount& mount : launch.mounts) {
    if (mount.is_user_volume)
      users_mounts.insert(
          mount_id_of(Fd::open("/proc/" + std::to_string(command) + "/root" + mount.target, O_PATH)));
  }
  ::ioctl(listener.get(), kSetFlags, kWakeOnSameCore);
  ::umask(0);
  const std::shared_ptr<Answerer> answerer(new Answerer{
      std::move(listener), interceptions(launch), {launch.user, launch.owners, std::move(users_mounts)}});
  // Every waiting thread is woken for each call, so there is one for some cores.
  constexpr unsigned kCoresPerThread = 8;
  for (unsigned i = 0; i <= (usable_cores() - 1) / kCoresPerThread; ++i)
    std::thread([answerer] { answerer->serve(); }).detach();
}

}  // namespace slipway::sandbox
