// The supervisor and the first moments of the command. See launch.hpp.

#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "sandbox/emulation.hpp"
#include "sandbox/launch.hpp"
#include "sandbox/privileges.hpp"
#include "sandbox/root.hpp"

namespace slipway::sandbox {
namespace {

[[noreturn]] void end_with(const Report& report, int status) {
  const std::string bytes = report.encode();
  ::_exit(::write(kReport, bytes.data(), bytes.size()) < 0 ? 126 : status);
}

// Whoever started Slipway may have left descriptors open.
void close_on_exec() {
  for (const std::string& name : list_directory(Fd::open("/proc/self/fd", O_RDONLY | O_DIRECTORY))) {
    if (const int number = parse_number<int>(name).value_or(0); number > 2)
      ::fcntl(number, F_SETFD, FD_CLOEXEC);
  }
}

struct DescriptorMessage {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

void send_descriptor(const Fd& socket, const Fd& file) {
  DescriptorMessage message;
  cmsghdr* part = CMSG_FIRSTHDR(&message.header);
  part->cmsg_len = CMSG_LEN(sizeof(int));
  part->cmsg_level = SOL_SOCKET;
  part->cmsg_type = SCM_RIGHTS;
  const int number = file.get();
  std::memcpy(CMSG_DATA(part), &number, sizeof number);
  if (::sendmsg(socket.get(), &message.header, 0) < 0) throw os_error("reach a container's supervisor");
}

// None if the sender failed first.
Fd receive_descriptor(const Fd& socket) {
  DescriptorMessage message;
  if (::recvmsg(socket.get(), &message.header, MSG_CMSG_CLOEXEC) <= 0) return {};
  int number = -1;
  if (const cmsghdr* part = CMSG_FIRSTHDR(&message.header))
    std::memcpy(&number, CMSG_DATA(part), sizeof number);
  return {number, "a container's system calls"};
}

void raise_loopback() {
  const Fd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "a socket");
  ifreq request{};
  std::string_view("lo").copy(static_cast<char*>(request.ifr_name), IFNAMSIZ);
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  if (::ioctl(socket.get(), SIOCSIFFLAGS, &request) != 0) throw os_error("start a container's loopback");
}

// Stays as the first process, to pass signals on and to reap. Returns in its child.
void stand_first() {
  const pid_t child = ::fork();
  if (child < 0) throw os_error("start a process");
  if (child == 0) return;
  ::close(kReport);
  sigset_t all;
  ::sigfillset(&all);
  for (int status = 0;;) {
    if (const int signal = ::sigwaitinfo(&all, nullptr); signal > 0 && signal != SIGCHLD)
      ::kill(child, signal);
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      if (pid == child) ::_exit(status_of(status));
    }
  }
}

[[noreturn]] void execute(const Launch& launch) {
  const std::string& program = launch.args[0];
  std::vector<std::string> paths{program};
  for (const std::string& variable : launch.env) {
    if (!variable.starts_with("PATH=") || program.find('/') != std::string::npos) continue;
    paths = split(variable.substr(5), ':');
    for (std::string& path : paths) path = fs::path(path) / program;
  }
  sigset_t none;
  ::sigemptyset(&none);
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  int code = ENOENT;
  for (const std::string& path : paths) {
    ::execve(path.c_str(), c_strings(launch.args).data(), c_strings(launch.env).data());
    if (errno != ENOENT && errno != ENOTDIR) code = errno;
  }
  throw Error(Fault::Step, os_error("start " + quote(program), code).what())
      .remedy(code == E2BIG ? "put the long text in a file, with a heredoc or COPY"
                            : "check that the image has this program and its interpreter, that it is "
                              "executable, and that PATH leads to it");
}

// In the first process of the command's PID namespace.
[[noreturn]] void start_command(const Launch& launch, const Fd& to_supervisor) {
  if (launch.is_on_host()) {
    if (::unshare(CLONE_NEWNS) != 0) throw os_error("create a program's namespace");
    mount_own_processes();
    send_descriptor(to_supervisor, intercept_calls(launch));
    execute(launch);
  }
  const std::vector<Cgroup> cgroups = own_cgroups();
  // When memory runs out, the kernel is to pick a compiler rather than Slipway.
  if (!launch.attached) Fd::open("/proc/self/oom_score_adj", O_WRONLY).write("800");
  if (::unshare(CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP |
                (launch.offline ? CLONE_NEWNET : 0)) != 0 ||
      ::sethostname(launch.hostname.data(), launch.hostname.size()) != 0)
    throw os_error("create a container's namespaces");
  if (launch.offline) raise_loopback();
  enter_root(launch, cgroups);
  if (::chdir(launch.directory.c_str()) != 0)
    throw Error(Fault::Step, os_error("enter the working directory " + quote(launch.directory)).what())
        .remedy("check WORKDIR");
  // A program that opens /dev/stdout needs the right to.
  if (!to_supervisor && (launch.terminal || !launch.attached) && ::fchown(1, launch.user.uid, -1) != 0)
    throw os_error("hand a container its output");
  if (to_supervisor) send_descriptor(to_supervisor, intercept_calls(launch));
  drop_privileges(to_supervisor ? std::nullopt : std::optional(launch.user));
  ::prctl(PR_SET_DUMPABLE, 0);
  if (launch.attached) stand_first();
  ::setsid();
  if (launch.terminal) ::ioctl(0, TIOCSCTTY, 0);
  execute(launch);
}

pid_t start_first(const Launch& launch, const Fd& to_supervisor) {
  const pid_t child = ::unshare(CLONE_NEWPID) == 0 ? ::fork() : -1;
  if (child < 0) throw os_error("start a container's process");
  if (child == 0) start_command(launch, to_supervisor);
  return child;
}

pid_t start_emulated(const Launch& launch) {
  mount_own_processes();  // callers are named by their numbers in our namespace
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw os_error("create a socket");
  const Fd ours(ends[0], "a socket");
  const pid_t child = start_first(launch, Fd(ends[1], "a socket"));
  // Threads need our own namespace back.
  if (::setns(Fd::open("/proc/self/ns/pid", O_RDONLY).get(), CLONE_NEWPID) != 0)
    throw os_error("return to a namespace");
  if (Fd listener = receive_descriptor(ours)) answer_calls(launch, std::move(listener), child);
  return child;
}

[[noreturn]] void watch(pid_t child) {
  sigset_t child_signal;
  ::sigemptyset(&child_signal);
  ::sigaddset(&child_signal, SIGCHLD);
  std::array<pollfd, 2> watched{
      {{kLifeline, POLLIN, 0}, {::signalfd(-1, &child_signal, SFD_CLOEXEC), POLLIN, 0}}};
  for (;;) {
    if (::poll(watched.data(), watched.size(), -1) < 0) continue;
    if (char forwarded = 0; watched[0].revents != 0) {
      if (::read(kLifeline, &forwarded, 1) != 1) ::_exit(128 + SIGKILL);
      ::kill(child, forwarded);
    }
    signalfd_siginfo signal{};
    if (watched[1].revents == 0 || ::read(watched[1].fd, &signal, sizeof signal) < 0) continue;
    int status = 0;
    if (rusage usage{}; ::wait4(child, &status, WNOHANG, &usage) == child)
      end_with({static_cast<uint64_t>(usage.ru_maxrss) * kKiB}, status_of(status));
  }
}

}  // namespace

void supervise() {
  try {
    if (::getpid() != 1) throw Error(Fault::Input, "only Slipway starts a supervisor");
    const Launch launch = Launch::decode(read_file("/proc/self/fd/" + std::to_string(kOrders), SIZE_MAX / 2));
    ::close(kOrders);
    close_on_exec();
    ::setsid();
    ::umask(022);
    std::signal(SIGCHLD, SIG_DFL);
    fs::current_path(launch.base);
    isolate_mounts();
    if (!launch.is_on_host()) stage_files(launch);
    if (launch.args.empty()) {
      Fd::duplicate(1, "the output").write(read_file(launch.overlays.at(0).target + launch.directory));
      ::_exit(0);
    }
    watch(is_real_root() ? start_first(launch, {}) : start_emulated(launch));
  } catch (const std::exception& exception) {
    const Error error = to_error(exception);
    end_with({0, static_cast<int>(error.fault()), error.what(), error.remedy()}, 127);
  }
}

}  // namespace slipway::sandbox
