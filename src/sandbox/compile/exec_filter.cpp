// The seccomp filter and the handler thread for the execve calls of a container that real root has started.

#include "sandbox/compile/exec_filter.hpp"

#include <csignal>
#include <thread>
#include <utility>

#include "sandbox/compile/process_facts.hpp"
#include "sandbox/reads/read_tracker.hpp"

namespace slipway::sandbox {
namespace {

// A shell that runs "job & exec program" would see its execve fail if the job ended at that moment.
// Other programs keep their handlers as they are, since they may count on SIGCHLD to interrupt their calls.
bool is_shell(pid_t thread) {
  const std::string program = ProcessFacts(thread).program();
  return compiles::tool_at(program) == compiles::Tool::Shell || program.ends_with("/busybox");
}

// If reads are tracked, every stat() waits for the supervisor, and no program expects stat() to be
// interrupted.
void handle_execs(const Fd& listener, const CallObserver& observer, bool tracks_reads) {
  while (const std::optional<seccomp_notif> received = receive_call(listener)) {
    const seccomp_notif& call = *received;
    if (call.data.nr != SCMP_SYS(rt_sigaction)) {
      observer(call);
    } else if (tracks_reads || is_shell(static_cast<pid_t>(call.pid))) {
      add_restart_flag(listener, call);
    }
    send_response(listener, {.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
  }
}

}  // namespace

Fd intercept_execs(const SupervisorRequest& request) {
  SeccompFilter filter;
  filter.set_attribute(SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);
  filter.add_rule(SCMP_ACT_NOTIFY, SCMP_SYS(execve));
  filter.add_rule(SCMP_ACT_NOTIFY, SCMP_SYS(execveat));
  const scmp_arg_cmp sets_handler{.arg = 1, .op = SCMP_CMP_NE, .datum_a = 0};
  filter.add_rule(SCMP_ACT_NOTIFY, SCMP_SYS(rt_sigaction), {int_argument_equals(0, SIGCHLD), sets_handler});
  if (request.tracks_reads) add_read_tracking_rules(filter);
  return load_with_listener(filter);
}

void start_exec_handler(const SupervisorRequest& request, Fd listener, CallObserver observer) {
  wake_on_same_core(listener);
  std::thread([listener = std::move(listener), observer = std::move(observer),
               tracks_reads = request.tracks_reads] {
    handle_execs(listener, observer, tracks_reads);
  }).detach();
}

}  // namespace slipway::sandbox
