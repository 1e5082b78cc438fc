// Starts a container's supervisor, relays the container's output, and collects its exit status. The
// supervisor is a helper process in new namespaces, which makes the mounts and starts the command. It exits,
// and so kills the container, when the "lifeline" pipe from this process closes.
//
// Slipway has many threads, and a cloned child has only a copy of the calling thread. Any lock that another
// thread held, such as malloc's, stays locked in the child forever. The child therefore only makes system
// calls, on data that was prepared beforehand, until it executes this program afresh as the supervisor.

#include "sandbox/launch.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <exception>
#include <optional>

#include "base/descriptor_limit.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/owners.hpp"
#include "base/process.hpp"
#include "base/self.hpp"
#include "sandbox/terminal.hpp"

namespace slipway::sandbox {
namespace {

// Element N is the descriptor of this process that becomes descriptor N of the supervisor.
using InheritedDescriptors = std::array<int, kSupervisorDescriptorCount>;

struct ProcFileWrite {
  const char* path;
  std::string content;
};

// The writes that make the calling user root of a new user namespace. Real root needs no user namespace.
// The kernel requires setgroups to be denied before an unprivileged process may write gid_map.
std::vector<ProcFileWrite> user_namespace_setup() {
  if (is_real_root()) return {};
  return {{.path = "/proc/self/setgroups", .content = "deny"},
          {.path = "/proc/self/uid_map", .content = "0 " + std::to_string(::geteuid()) + " 1"},
          {.path = "/proc/self/gid_map", .content = "0 " + std::to_string(::getegid()) + " 1"}};
}

// Runs in the cloned child.
// Even the C library's wrappers are avoided, because a sanitizer's versions of them take locks.
[[noreturn]] void exec_supervisor(InheritedDescriptors descriptors, const std::vector<ProcFileWrite>& setup,
                                  const rlimit& descriptor_limit, const char* executable, char* const* argv) {
  for (const ProcFileWrite& write : setup) {
    const long file = ::syscall(SYS_openat, AT_FDCWD, write.path, O_WRONLY | O_CLOEXEC);
    // After a failure the supervisor runs without privileges, and reports the error that follows from that.
    if (::syscall(SYS_write, file, write.content.data(), write.content.size()) < 0) break;
  }

  // All descriptors are first copied above the target numbers, so that dup3 overwrites none of the sources.
  for (int& descriptor : descriptors) {
    descriptor = static_cast<int>(::syscall(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC, descriptors.size()));
  }
  for (int target = 0; target < kSupervisorDescriptorCount; ++target) {
    ::syscall(SYS_dup3, descriptors[target], target, 0);
  }

  ::syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, &descriptor_limit, nullptr);
  ::syscall(SYS_execve, executable, argv, environ);
  while (true) ::syscall(SYS_exit_group, kExitCannotStart);
}

Error clone_error(int code) {
  if (code == EAGAIN || code == ENOMEM) return os_error("start a container", code);
  // ENOSPC means here that the limit on namespaces is 0. Its usual text, "no space left", would mislead.
  return Error(Fault::Host, "this host does not let you create namespaces for a container")
      .remedy("slipway doctor says what to ask for");
}

pid_t start_supervisor(const InheritedDescriptors& descriptors) {
  const std::vector<ProcFileWrite> setup = user_namespace_setup();
  int clone_flags = CLONE_NEWNS | CLONE_NEWPID | SIGCHLD;
  if (!setup.empty()) clone_flags |= CLONE_NEWUSER;

  std::vector<std::string> args = self_command();
  const std::string executable = args.front();
  args.front() = "slipway";
  args.emplace_back(kSupervisorFlag);
  const std::vector<char*> argv = c_strings(args);
  const rlimit descriptor_limit = usual_descriptor_limit();

  // The supervisor inherits a mask that blocks all signals. The terminal's signals are meant for Slipway.
  sigset_t all_signals;
  sigset_t original_mask;
  ::sigfillset(&all_signals);
  ::pthread_sigmask(SIG_SETMASK, &all_signals, &original_mask);

  // Unlike fork(), the raw system call runs no pthread_atfork handlers, which would take locks.
  const auto pid = static_cast<pid_t>(::syscall(SYS_clone, clone_flags, 0, 0, 0, 0));
  if (pid == 0) exec_supervisor(descriptors, setup, descriptor_limit, executable.c_str(), argv.data());
  const int clone_errno = errno;

  ::pthread_sigmask(SIG_SETMASK, &original_mask, nullptr);
  if (pid < 0) throw clone_error(clone_errno);
  return pid;
}

double to_seconds(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

ExitResult reap_supervisor(pid_t supervisor) {
  int wait_status = 0;
  rusage usage{};
  if (TEMP_FAILURE_RETRY(::wait4(supervisor, &wait_status, 0, &usage)) < 0) {
    throw os_error("wait for a container");
  }
  return {.status = shell_exit_status(wait_status),
          .cpu_seconds = to_seconds(usage.ru_utime) + to_seconds(usage.ru_stime)};
}

// The files and pipes that connect this process to a supervisor.
class SupervisorChannels {
 public:
  SupervisorChannels(const SupervisorRequest& request, const Hooks& hooks)
      : hooks_(hooks),
        dev_null_(Fd::open("/dev/null", O_RDONLY)),
        request_file_(write_to_memory_file(request)),
        output_(Pipe::create()),
        lifeline_(Pipe::create()),
        report_(Pipe::create()) {
    if (request.has_terminal) terminal_.emplace();
  }

  InheritedDescriptors supervisor_ends(const Fd& compile_service) const {
    InheritedDescriptors descriptors{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    if (terminal_) {
      descriptors[STDIN_FILENO] = terminal_->slave().get();
      descriptors[STDOUT_FILENO] = terminal_->slave().get();
      descriptors[STDERR_FILENO] = terminal_->slave().get();
    } else if (hooks_.output) {
      descriptors[STDIN_FILENO] = dev_null_.get();
      descriptors[STDOUT_FILENO] = output_.write.get();
      descriptors[STDERR_FILENO] = output_.write.get();
    }
    descriptors[kLifelineFd] = lifeline_.read.get();
    descriptors[kReportFd] = report_.write.get();
    descriptors[kRequestFd] = request_file_.get();
    descriptors[kCompileServiceFd] = compile_service ? compile_service.get() : dev_null_.get();
    return descriptors;
  }

  // The pipes from the supervisor reach end-of-file only if this process has closed their write ends.
  void close_write_ends() {
    output_.write.close();
    report_.write.close();
  }

  // Passes the container's output on until the container ends. Throws when interrupted.
  void relay_until_exit() {
    if (terminal_) terminal_->relay();
    const auto collect_report = [&](std::string_view data) { encoded_report_ += data; };
    drain({{&output_.read, hooks_.output}, {&report_.read, collect_report}});
  }

  void kill_container() { lifeline_.write.close(); }
  void forward_signal(int signal) const { lifeline_.write.write(std::string(1, static_cast<char>(signal))); }
  SupervisorReport report() const { return SupervisorReport::decode(encoded_report_); }

 private:
  static Fd write_to_memory_file(const SupervisorRequest& request) {
    Fd file(::memfd_create("launch", MFD_CLOEXEC), "a container's description");
    file.write(request.encode());
    return file;
  }

  const Hooks& hooks_;
  Fd dev_null_;
  Fd request_file_;
  Pipe output_;
  Pipe lifeline_;
  Pipe report_;
  std::optional<PseudoTerminal> terminal_;
  std::string encoded_report_;
};

}  // namespace

ExitResult launch_container(const SupervisorRequest& request, const Hooks& hooks, const Fd& compile_service) {
  SupervisorChannels channels(request, hooks);
  const pid_t supervisor = start_supervisor(channels.supervisor_ends(compile_service));
  channels.close_write_ends();

  // An exception is held back until the supervisor has been reaped.
  std::exception_ptr failure;
  try {
    if (hooks.started) hooks.started(supervisor);
    channels.relay_until_exit();
  } catch (...) {
    const bool is_attached = !hooks.output;
    if (is_attached && interrupted()) {
      // The user's own program decides how to react. A second signal ends Slipway, and so the container too.
      channels.forward_signal(interrupting_signal());
    } else {
      failure = std::current_exception();
      channels.kill_container();
    }
  }

  if (hooks.before_reaping) hooks.before_reaping();
  ExitResult result = reap_supervisor(supervisor);
  if (failure) std::rethrow_exception(failure);

  const SupervisorReport report = channels.report();
  if (report.fault != 0) throw Error(static_cast<Fault>(report.fault), report.cause).remedy(report.remedy);
  result.largest_process_peak = report.largest_process_peak;
  result.reads = report.reads;
  return result;
}

}  // namespace slipway::sandbox
