// The main function of the supervisor, the helper process that Slipway starts for each container. The
// supervisor mounts the overlays, forks the command, and reports how the command ended. It exits early, which
// kills the container, if the "lifeline" pipe from Slipway closes.
//
// The supervisor is a fresh execution of this program. It has a single thread until it has forked the
// command's process, so that child may allocate memory and throw exceptions.
// All signals stay blocked in the supervisor.

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

#include "base/descriptor_limit.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/owners.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "sandbox/compile/exec_filter.hpp"
#include "sandbox/compile/interceptor.hpp"
#include "sandbox/compile/process_facts.hpp"
#include "sandbox/launch.hpp"
#include "sandbox/reads/read_tracker.hpp"
#include "sandbox/rootless/emulation.hpp"
#include "sandbox/supervisor/command.hpp"
#include "sandbox/supervisor/descriptor_passing.hpp"
#include "sandbox/supervisor/mounts.hpp"
#include "sandbox/supervisor/protocol.hpp"

namespace slipway::sandbox {
namespace {

[[noreturn]] void report_and_exit(const SupervisorReport& report, int exit_status) {
  const std::string bytes = report.encode();
  if (::write(kReportFd, bytes.data(), bytes.size()) < 0) ::_exit(kExitCannotReport);
  ::_exit(exit_status);
}

// Any thread may call this function. The supervisor's exit kills the container.
[[noreturn]] void report_failure_and_exit(const std::exception& exception) {
  const Error error = to_error(exception);
  const SupervisorReport report{
      .fault = static_cast<int>(error.fault()), .cause = error.what(), .remedy = error.remedy()};
  report_and_exit(report, kExitCannotStart);
}

SupervisorRequest read_request() {
  // The request comes from Slipway itself, so its size needs no limit.
  constexpr size_t kNoSizeLimit = SIZE_MAX / 2;
  // Opening the file anew starts at offset 0. The inherited descriptor is positioned at the file's end.
  const std::string bytes = read_file("/proc/self/fd/" + std::to_string(kRequestFd), kNoSizeLimit);
  SupervisorRequest request = SupervisorRequest::decode(bytes);
  ::close(kRequestFd);
  return request;
}

// The program that started Slipway may have left descriptors open. The command must not inherit them.
void set_close_on_exec_for_extra_descriptors() {
  for (const std::string& name : list_directory(Fd::open("/proc/self/fd", O_RDONLY | O_DIRECTORY))) {
    const int descriptor = parse_number<int>(name).value_or(0);
    if (descriptor > STDERR_FILENO) ::fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  }
}

// Discards the state that was inherited from the user's shell, so that it cannot affect a build.
void reset_inherited_state() {
  set_close_on_exec_for_extra_descriptors();
  ::setsid();
  ::umask(022);
  // If SIGCHLD were ignored, the kernel would discard the command's exit status.
  std::signal(SIGCHLD, SIG_DFL);
}

[[noreturn]] void print_file_and_exit(const SupervisorRequest& request) {
  const std::string& root = request.overlays.at(0).mount_point;
  Fd::duplicate(STDOUT_FILENO, "the output").write(read_file(root + request.file_to_print));
  ::_exit(0);
}

// Starts the command as PID 1 of a new PID namespace.
pid_t fork_command(const SupervisorRequest& request, const Fd& listener_socket) {
  // unshare() affects only the future children of this process.
  if (::unshare(CLONE_NEWPID) != 0) throw os_error("start a container's process");
  const pid_t child = ::fork();
  if (child < 0) throw os_error("start a container's process");
  if (child == 0) run_command_process(request, listener_socket);
  return child;
}

// The interceptor is never destroyed, since its threads run until the supervisor exits.
Interceptor* create_interceptor(const SupervisorRequest& request, pid_t command) {
  if (!request.caches_compiles) return nullptr;

  // Each stop of a traced compiler would send a SIGCHLD, and wake the main thread for nothing.
  struct sigaction action {};
  action.sa_handler = SIG_DFL;
  action.sa_flags = SA_NOCLDSTOP;
  ::sigaction(SIGCHLD, &action, nullptr);

  const auto on_killed = [command](pid_t process, int wait_status) {
    if (process == command) report_and_exit({}, shell_exit_status(wait_status));
  };
  return new Interceptor(request, on_killed, report_failure_and_exit);
}

// Starts the command, and the threads that handle its intercepted system calls.
pid_t fork_command_with_handlers(const SupervisorRequest& request, ReadTracker& tracker) {
  // Seccomp names a caller by its id in the supervisor's PID namespace, so /proc must show that namespace.
  mount_proc_for_own_namespace();

  auto [supervisor_socket, command_socket] = create_socket_pair(SOCK_SEQPACKET);
  const pid_t command = fork_command(request, command_socket);
  command_socket.close();

  // The kernel refuses to create threads while new children would go into another PID namespace.
  if (::setns(Fd::open("/proc/self/ns/pid", O_RDONLY).get(), CLONE_NEWPID) != 0) {
    throw os_error("return to a namespace");
  }

  // Each running compile takes a few descriptors. The command has been forked, and keeps the usual limit.
  static const RaisedDescriptorLimit raised_limit;
  Interceptor* interceptor = create_interceptor(request, command);
  CallObserver observer;
  if (interceptor != nullptr) {
    observer = [interceptor](const seccomp_notif& call) { interceptor->observe(call); };
  } else if (request.tracks_reads) {
    observer = [&tracker](const seccomp_notif& call) { tracker.observe(call); };
  }

  Fd listener = receive_descriptor(supervisor_socket, "a container's system calls");
  if (!listener) {
    // If the command's process has failed, it has reported its own error.
    const bool has_started = is_real_root() && !ProcessFacts(command).program().empty();
    if (has_started && interceptor != nullptr)
      interceptor->report_unavailable("this host allows no seccomp filter with a listener");
  } else if (is_real_root()) {
    start_exec_handler(request, std::move(listener), observer);
  } else {
    start_syscall_handlers(request, std::move(listener), command, observer, report_failure_and_exit);
  }
  return command;
}

void forward_signal_or_exit(pid_t command) {
  char signal = 0;
  // End-of-file means that Slipway has died, or wants the container killed.
  if (::read(kLifelineFd, &signal, 1) != 1) ::_exit(kExitSignalBase + SIGKILL);
  ::kill(command, signal);
}

void exit_if_command_has_ended(pid_t command, int child_signal_fd, const ReadTracker& tracker) {
  signalfd_siginfo signal{};
  if (::read(child_signal_fd, &signal, sizeof signal) < 0) return;

  // If the command is a compiler, its stops must be left to the thread that traces it.
  siginfo_t change{};
  ::waitid(P_PID, command, &change, WEXITED | WNOHANG | WNOWAIT);
  if (change.si_pid != command || change.si_code == CLD_TRAPPED) return;

  int wait_status = 0;
  rusage usage{};
  if (::wait4(command, &wait_status, WNOHANG, &usage) != command) return;
  report_and_exit(
      {.largest_process_peak = static_cast<uint64_t>(usage.ru_maxrss) * kKiB, .reads = tracker.reads()},
      shell_exit_status(wait_status));
}

[[noreturn]] void wait_for_command(pid_t command, const ReadTracker& tracker) {
  sigset_t child_signal;
  ::sigemptyset(&child_signal);
  ::sigaddset(&child_signal, SIGCHLD);
  const int child_signal_fd = ::signalfd(-1, &child_signal, SFD_CLOEXEC);

  std::array<pollfd, 2> watched{
      {{.fd = kLifelineFd, .events = POLLIN}, {.fd = child_signal_fd, .events = POLLIN}}};
  const auto& [lifeline, child_events] = watched;
  while (true) {
    if (::poll(watched.data(), watched.size(), /*timeout=*/-1) < 0) continue;
    if (lifeline.revents != 0) forward_signal_or_exit(command);
    if (child_events.revents != 0) exit_if_command_has_ended(command, child_signal_fd, tracker);
  }
}

}  // namespace

void supervise() {
  ReadTracker tracker;
  try {
    if (::getpid() != 1) throw Error(Fault::Input, "only Slipway starts a supervisor");
    const SupervisorRequest request = read_request();
    reset_inherited_state();

    fs::current_path(request.base_directory);
    stop_mount_propagation();
    if (!request.runs_on_host_files()) prepare_staging_directory(request);
    if (request.args.empty()) print_file_and_exit(request);

    const bool needs_handlers = !is_real_root() || request.observes_calls();
    const pid_t command =
        needs_handlers ? fork_command_with_handlers(request, tracker) : fork_command(request, Fd());
    wait_for_command(command, tracker);
  } catch (const std::exception& exception) {
    // The forked command's process also arrives here, if it fails before its exec.
    report_failure_and_exit(exception);
  }
}

}  // namespace slipway::sandbox
