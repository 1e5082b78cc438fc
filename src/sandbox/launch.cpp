#include "sandbox/launch.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/process.hpp"

namespace slipway::sandbox {
namespace {

// What the supervisor sends back when it cannot start the program.
struct Failure {
  int action;  // its index, or kSetUp
  int code;
};
constexpr int kSetUp = -1;

// The supervisor's descriptors, beside the standard three.
constexpr int kLifeline = 3;
constexpr int kReport = 4;
using Descriptors = std::array<int, 5>;

// Unlike fork, this runs no handlers, which would take locks that other threads held.
pid_t raw_fork(unsigned long flags) {
  return static_cast<pid_t>(::syscall(SYS_clone, flags | SIGCHLD, 0, 0, 0, 0));
}

[[noreturn]] void leave(int status) {
  for (;;) ::syscall(SYS_exit_group, status);
}

[[noreturn]] void fail(int report, int action) {
  const Failure failure{action, errno};
  leave(::write(report, &failure, sizeof failure) < 0 ? 126 : 127);
}

bool perform(const MountAction& action) {
  ::mkdir(action.target.c_str(), 0755);
  const auto mount = [&](const std::string& options) {
    return ::mount(action.type.c_str(), action.target.c_str(), action.type.c_str(), action.flags,
                   options.c_str()) == 0;
  };
  return mount(action.options) ||
         (errno == EINVAL && !action.older_options.empty() && mount(action.older_options));
}

bool perform(const WriteAction& action) {
  const MemoryFile& file = action.file;
  const int descriptor = ::open(action.path.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600);
  return descriptor >= 0 &&
         ::write(descriptor, file.content.data(), file.content.size()) ==
             static_cast<ssize_t>(file.content.size()) &&
         ::fchown(descriptor, file.uid, file.gid) == 0 && ::fchmod(descriptor, file.mode) == 0 &&
         ::close(descriptor) == 0;
}

bool perform(const ExpectAction& action) {
  std::array<char, 64> buffer{};
  const int descriptor = ::open(action.path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0 || ::read(descriptor, buffer.data(), buffer.size()) < 0) return false;
  errno = EIO;
  return std::string_view(buffer.data(), buffer.size()).starts_with(action.content);
}

// Puts the given descriptors at 0 to 4, and closes all others: they may be locks, or other steps' pipes.
bool arrange(Descriptors descriptors) {
  for (int& descriptor : descriptors) descriptor = ::fcntl(descriptor, F_DUPFD, descriptors.size());
  for (int i = 0; i <= kReport; ++i) {
    if (::dup3(descriptors[i], i, i < kLifeline ? 0 : O_CLOEXEC) < 0) return false;
  }
  if (::syscall(SYS_close_range, kReport + 1, ~0U, 0) != 0) {
    for (int i = kReport + 1, end = ::getdtablesize(); i < end; ++i) ::close(i);
  }
  return true;
}

void execute(char* const* arguments) {
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  // runc needs no variable, and some of the host's, such as NOTIFY_SOCKET, would change what it does.
  std::array<char*, 1> environment{};
  ::execve(arguments[0], arguments, environment.data());
}

[[noreturn]] void supervise(const Launch& launch, const Descriptors& descriptors, char* const* program,
                            char* const* clean_up) {
  if (!arrange(descriptors)) fail(descriptors[kReport], kSetUp);
  if (!launch.terminal) ::setsid();
  ::umask(022);
  if (::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0 ||
      ::chdir(launch.folder.c_str()) != 0) {
    fail(kReport, kSetUp);
  }
  for (size_t i = 0; i < launch.actions.size(); ++i) {
    if (!std::visit([](const auto& action) { return perform(action); }, launch.actions[i])) {
      fail(kReport, static_cast<int>(i));
    }
  }
  if (launch.program.empty()) leave(0);

  sigset_t child_signal;
  ::sigemptyset(&child_signal);
  ::sigaddset(&child_signal, SIGCHLD);
  const int ended = ::signalfd(-1, &child_signal, SFD_CLOEXEC);
  const pid_t child = ended < 0 ? -1 : raw_fork(0);
  if (child == 0) execute(program);
  if (child <= 0) fail(kReport, kSetUp);

  std::array<pollfd, 2> watched{{{kLifeline, POLLIN, 0}, {ended, POLLIN, 0}}};
  for (;;) {
    if (::poll(watched.data(), watched.size(), -1) < 0) continue;
    if (char forwarded = 0; watched[0].revents != 0) {
      if (::read(kLifeline, &forwarded, 1) != 1) break;
      ::kill(child, forwarded);
    }
    signalfd_siginfo signal{};
    if (watched[1].revents == 0 || ::read(ended, &signal, sizeof signal) < 0) continue;
    int status = 0;
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      if (pid == child) leave(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    }
  }
  ::kill(-1, SIGKILL);  // reaches only this PID namespace, of which we are the first process
  while (::wait(nullptr) > 0) {
  }
  ::dup2(::open("/dev/null", O_WRONLY), 2);
  if (!launch.clean_up.empty()) execute(clean_up);
  leave(128 + SIGKILL);
}

Error explain(const Launch& launch, const Failure& failure) {
  if (failure.action == kSetUp) return os_error("prepare a container", failure.code);
  const Action& action = launch.actions.at(failure.action);
  const auto* mount = std::get_if<MountAction>(&action);
  if (mount == nullptr) return os_error("prepare a container's files", failure.code);
  Error error = os_error("mount " + mount->type + " for a container", failure.code);
  if (mount->type != "overlay" || !error.remedy().empty()) return error;
  return std::move(error).remedy(
      "set SLIPWAY_STORE to a folder on ext4, XFS or Btrfs; NFS and another overlay will not do");
}

pid_t start(const Launch& launch, const Descriptors& descriptors) {
  const std::vector<char*> program = c_strings(launch.program);
  const std::vector<char*> clean_up = c_strings(launch.clean_up);
  // The supervisor keeps all signals blocked: our handlers are not for it.
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t pid = raw_fork(CLONE_NEWNS | CLONE_NEWPID);
  if (pid == 0) supervise(launch, descriptors, program.data(), clean_up.data());
  const int code = errno;
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (pid > 0) return pid;
  if (code != EPERM) throw os_error("start a container", code);
  throw os_error("create namespaces for a container", code)
      .remedy("run as root; inside a container, that one needs to be privileged");
}

}  // namespace

MountAction mount_overlay(const Overlay& overlay, const fs::path& target) {
  std::string options = "lowerdir=";
  for (const auto& lower : overlay.lowers) options += lower.string() + ":";
  options.pop_back();
  options += ",upperdir=" + overlay.upper.string() + ",workdir=" + overlay.work.string() + ",index=off";
  options += overlay.metacopy ? ",metacopy=on,redirect_dir=on" : ",metacopy=off,redirect_dir=off";
  // "volatile" (Linux 5.10) ignores a step's own flushes. The store flushes what is kept.
  return {.type = "overlay", .target = target, .options = options + ",volatile", .older_options = options};
}

int launch(const Launch& launch) {
  const Fd nothing = Fd::open("/dev/null", O_RDONLY);
  Pipe output = Pipe::create();
  Pipe lifeline = Pipe::create();
  Pipe report = Pipe::create();
  Descriptors descriptors{0, 1, 2, lifeline.read.get(), report.write.get()};
  if (launch.output) {
    descriptors[0] = nothing.get();
    descriptors[1] = descriptors[2] = output.write.get();
  }
  Child supervisor(start(launch, descriptors));
  output.write.close();
  report.write.close();

  std::optional<Failure> failure;
  const auto on_report = [&](std::string_view data) {
    data.copy(reinterpret_cast<char*>(&failure.emplace()), sizeof(Failure));
  };
  try {
    drain({{&output.read, launch.output}, {&report.read, on_report}});
  } catch (...) {
    if (launch.output || !interrupted()) {
      lifeline.write.close();
      supervisor.wait();
      throw;
    }
    // A user's own program decides how it ends. A second signal ends us, and so it too.
    lifeline.write.write(std::string(1, static_cast<char>(interrupting_signal())));
  }
  const int status = supervisor.wait();
  if (failure) throw explain(launch, *failure);
  return status;
}

}  // namespace slipway::sandbox
