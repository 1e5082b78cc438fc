// Sets up a container's first process, and executes the command in that process. The process is a fork of the
// supervisor, the helper process that Slipway starts for each container. An "attached" container runs the
// user's own command, as for `slipway run`, and not a build step.
//
// The order of the steps in this file matters:
//
//   - The cgroups are looked up before the new cgroup namespace hides their paths.
//   - The mounts are made before the capabilities are dropped.
//   - The rootless mode's seccomp filter is installed after the mounts, because the supervisor cannot handle
//     an intercepted call until the listener has been sent.

#include "sandbox/supervisor/command.hpp"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "base/owners.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "sandbox/cgroups.hpp"
#include "sandbox/compile/exec_filter.hpp"
#include "sandbox/rootless/emulation.hpp"
#include "sandbox/supervisor/descriptor_passing.hpp"
#include "sandbox/supervisor/mounts.hpp"
#include "sandbox/supervisor/privileges.hpp"
#include "sandbox/supervisor/ulimits.hpp"

namespace slipway::sandbox {
namespace {

// When memory runs out, the OOM killer should pick a compiler and not Slipway. The scale ends at 1000.
constexpr const char* kBuildStepOomScoreAdjustment = "800";

// The loopback interface of a new network namespace is down.
void bring_up_loopback() {
  const Fd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "a socket");
  ifreq request{};
  std::string_view("lo").copy(static_cast<char*>(request.ifr_name), IFNAMSIZ);
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  if (::ioctl(socket.get(), SIOCSIFFLAGS, &request) == 0) return;
  throw os_error("start a container's loopback")
      .remedy("if Slipway runs in a container, start that container with --cap-add=NET_ADMIN");
}

void create_namespaces(const SupervisorRequest& request) {
  int namespaces = CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;
  if (request.is_offline) namespaces |= CLONE_NEWNET;
  if (::unshare(namespaces) != 0 || ::sethostname(request.hostname.data(), request.hostname.size()) != 0) {
    throw os_error("create a container's namespaces").remedy("slipway doctor says what this host lacks");
  }
  if (request.is_offline) bring_up_loopback();
}

void enter_working_directory(const std::string& directory) {
  if (::chdir(directory.c_str()) == 0) return;
  const Error cause = os_error("enter the working directory " + quote(directory));
  throw Error(Fault::Step, cause.what()).remedy("check WORKDIR");
}

// A program that opens /dev/stdout needs permission for the pipe or the terminal behind that name.
void give_output_to_user(const SupervisorRequest& request) {
  const bool is_output_inherited_from_user = request.is_attached && !request.has_terminal;
  if (is_output_inherited_from_user) return;
  if (::fchown(STDOUT_FILENO, request.user.uid, -1) != 0) throw os_error("hand a container its output");
}

// Reaps every child that has exited, orphans included. Exits once the command is among those children.
void reap_children(pid_t command) {
  while (true) {
    int wait_status = 0;
    const pid_t child = ::waitpid(-1, &wait_status, WNOHANG);
    if (child <= 0) return;
    if (child == command) ::_exit(shell_exit_status(wait_status));
  }
}

// The kernel drops signals for PID 1 unless that process handles them, so Ctrl-C would not stop a command
// that ran as PID 1. This function forks, and returns only in the child. The parent stays behind as a minimal
// init process, which forwards signals and reaps children.
void fork_below_init_process() {
  const pid_t command = ::fork();
  if (command < 0) throw os_error("start a process");
  if (command == 0) return;

  ::close(kReportFd);
  sigset_t all_signals;
  ::sigfillset(&all_signals);
  while (true) {
    const int signal = ::sigwaitinfo(&all_signals, nullptr);
    if (signal > 0 && signal != SIGCHLD) ::kill(command, signal);
    reap_children(command);
  }
}

// Returns the paths at which to try the program, using the container's PATH and not this process's PATH.
std::vector<std::string> candidate_paths(const std::string& program, const std::vector<std::string>& env) {
  std::vector<std::string> paths{program};
  if (program.find('/') != std::string::npos) return paths;

  for (std::string_view variable : env) {
    if (!consume_prefix(variable, "PATH=")) continue;
    paths = split(variable, ':');
    for (std::string& path : paths) path = fs::path(path) / program;
  }
  return paths;
}

// Blocked and ignored signals would survive the exec.
void reset_signals() {
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
  sigset_t no_signals;
  ::sigemptyset(&no_signals);
  ::sigprocmask(SIG_SETMASK, &no_signals, nullptr);
}

Error exec_error(const std::string& program, int code) {
  Error error(Fault::Step, os_error("start " + quote(program), code).what());
  if (code == E2BIG) return std::move(error).remedy("put the long text in a file, with a heredoc or COPY");
  return std::move(error).remedy(
      "check that the image has this program and its interpreter, that the program is executable, and that "
      "PATH includes its directory");
}

[[noreturn]] void exec_command(const SupervisorRequest& request) {
  const std::string& program = request.args.front();
  const std::vector<std::string> paths = candidate_paths(program, request.env);
  reset_signals();

  // An error such as EACCES says more than "not found", so such an error is kept for the message.
  int error_code = ENOENT;
  for (const std::string& path : paths) {
    ::execve(path.c_str(), c_strings(request.args).data(), c_strings(request.env).data());
    if (errno != ENOENT && errno != ENOTDIR) error_code = errno;
  }
  throw exec_error(program, error_code);
}

// Without a listener the command runs all the same, and the supervisor reports that the cache is off.
void send_exec_listener(const SupervisorRequest& request, const Fd& listener_socket) {
  const Fd listener = intercept_execs(request);
  if (listener) send_descriptor(listener_socket, listener);
}

// Runs a program of the host as emulated root. The program keeps the host's files, and all capabilities of
// the user namespace.
[[noreturn]] void exec_on_host_files(const SupervisorRequest& request, const Fd& listener_socket) {
  if (::unshare(CLONE_NEWNS) != 0) throw os_error("create a program's namespace");
  mount_proc_for_own_namespace();
  send_descriptor(listener_socket, intercept_syscalls(request));
  exec_command(request);
}

}  // namespace

void run_command_process(const SupervisorRequest& request, const Fd& listener_socket) {
  if (request.runs_on_host_files()) exec_on_host_files(request, listener_socket);

  const std::vector<Cgroup> cgroups = current_process_cgroups();
  const bool is_rootless = !is_real_root();
  const bool is_build_step = !request.is_attached;
  if (is_build_step) Fd::open("/proc/self/oom_score_adj", O_WRONLY).write(kBuildStepOomScoreAdjustment);

  create_namespaces(request);
  enter_container_root(request, cgroups);
  enter_working_directory(request.working_directory);
  raise_hard_limits(request.limits);

  if (is_rootless) {
    // The kernel's user stays root. The supervisor emulates `request.user`.
    send_descriptor(listener_socket, intercept_syscalls(request));
    drop_privileges(std::nullopt);
  } else {
    give_output_to_user(request);
    if (request.observes_calls()) send_exec_listener(request, listener_socket);
    drop_privileges(request.user);
  }
  // The init process of an attached container still runs Slipway's code, and holds its descriptors.
  // This setting keeps the container from tracing that process. An exec resets the setting.
  ::prctl(PR_SET_DUMPABLE, 0);

  if (request.is_attached) fork_below_init_process();
  ::setsid();
  if (request.has_terminal) ::ioctl(STDIN_FILENO, TIOCSCTTY, 0);
  set_ulimits(request.limits);
  exec_command(request);
}

}  // namespace slipway::sandbox
