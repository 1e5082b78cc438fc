#include "sandbox/launch.hpp"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/owners.hpp"
#include "base/process.hpp"
#include "base/self.hpp"
#include "sandbox/terminal.hpp"

namespace slipway::sandbox {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MemoryFile, content, mode, uid, gid)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(User, uid, gid, groups)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch::Overlay, target, options)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch::File, path, file)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch::Mount, target, source, size, writable, is_user_volume)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch, base, stage, overlays, files, mounts, args, env, directory, user,
                                   hostname, offline, attached, terminal, owners)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, largest_process, fault, cause, remedy)

namespace {

using Descriptors = std::array<int, kOrders + 1>;

// Unlike JSON, CBOR takes text that is not UTF-8.
std::string to_bytes(const nlohmann::json& value) {
  std::string bytes;
  nlohmann::json::to_cbor(value, bytes);
  return bytes;
}

// Files of /proc and what to write to them, in order to be root of a user namespace.
using IdMaps = std::vector<std::pair<const char*, std::string>>;

IdMaps id_maps() {
  if (is_real_root()) return {};
  return {{"/proc/self/setgroups", "deny"},
          {"/proc/self/uid_map", "0 " + std::to_string(::geteuid()) + " 1"},
          {"/proc/self/gid_map", "0 " + std::to_string(::getegid()) + " 1"}};
}

// The copy of a process with threads, which may only make system calls. It makes them directly, since a
// sanitizer's wrappers take locks that other threads may have held.
[[noreturn]] void become_supervisor(Descriptors descriptors, const IdMaps& maps, const char* file,
                                    char* const* arguments) {
  for (const auto& [name, text] : maps) {
    const long map = ::syscall(SYS_openat, AT_FDCWD, name, O_WRONLY | O_CLOEXEC);
    // The supervisor finds that it is nobody, and says so.
    if (::syscall(SYS_write, map, text.data(), text.size()) < 0) break;
  }
  for (int& descriptor : descriptors)
    descriptor = static_cast<int>(::syscall(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC, descriptors.size()));
  for (int i = 0; i <= kOrders; ++i) ::syscall(SYS_dup3, descriptors[i], i, 0);
  ::syscall(SYS_execve, file, arguments, environ);
  for (;;) ::syscall(SYS_exit_group, 127);
}

pid_t start_supervisor(const Descriptors& descriptors) {
  const IdMaps maps = id_maps();
  std::vector<std::string> words = own_command();
  const std::string file = std::exchange(words[0], "slipway");
  words.emplace_back(kSupervisorWord);
  const std::vector<char*> arguments = c_strings(words);
  const int namespaces = CLONE_NEWNS | CLONE_NEWPID | (maps.empty() ? 0 : CLONE_NEWUSER);
  // It keeps all signals blocked: those that our terminal sends are for us.
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  // Unlike fork, this runs no handlers, which would take locks that other threads held.
  const auto pid = static_cast<pid_t>(::syscall(SYS_clone, namespaces | SIGCHLD, 0, 0, 0, 0));
  if (pid == 0) become_supervisor(descriptors, maps, file.c_str(), arguments.data());
  const int code = errno;
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (pid > 0) return pid;
  if (code == EAGAIN || code == ENOMEM) throw os_error("start a container", code);
  // ENOSPC here means that the limit on namespaces is 0, which "no space left" would hide.
  throw Error(Fault::Host, "this host does not let you create namespaces for a container")
      .remedy("slipway doctor says what to ask for");
}

ExitResult reap(pid_t supervisor) {
  int status = 0;
  rusage usage{};
  if (TEMP_FAILURE_RETRY(::wait4(supervisor, &status, 0, &usage)) < 0) throw os_error("wait for a container");
  return {status_of(status), static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                                 static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6};
}

}  // namespace

int status_of(int waited) { return WIFEXITED(waited) ? WEXITSTATUS(waited) : 128 + WTERMSIG(waited); }

std::string Launch::encode() const { return to_bytes(*this); }
Launch Launch::decode(std::string_view bytes) { return nlohmann::json::from_cbor(bytes).get<Launch>(); }
std::string Report::encode() const { return to_bytes(*this); }
Report Report::decode(std::string_view bytes) {
  return bytes.empty() ? Report() : nlohmann::json::from_cbor(bytes, false).get<Report>();
}

ExitResult launch(const Launch& launch, const Hooks& hooks) {
  const Fd nothing = Fd::open("/dev/null", O_RDONLY);
  const Fd orders(::memfd_create("launch", MFD_CLOEXEC), "a container's description");
  orders.write(launch.encode());
  Pipe output = Pipe::create();
  Pipe lifeline = Pipe::create();
  Pipe report = Pipe::create();
  Descriptors descriptors{0, 1, 2, lifeline.read.get(), report.write.get(), orders.get()};
  std::optional<Terminal> terminal;
  if (launch.terminal) {
    descriptors[0] = descriptors[1] = descriptors[2] = terminal.emplace().inner().get();
  } else if (hooks.output) {
    descriptors[0] = nothing.get();
    descriptors[1] = descriptors[2] = output.write.get();
  }
  const pid_t supervisor = start_supervisor(descriptors);
  output.write.close();
  report.write.close();

  std::string reported;
  std::exception_ptr failure;
  try {
    if (hooks.started) hooks.started(supervisor);
    if (terminal) terminal->relay();
    drain({{&output.read, hooks.output}, {&report.read, [&](std::string_view data) { reported += data; }}});
  } catch (...) {
    if (hooks.output || !interrupted()) failure = std::current_exception();
    if (failure) lifeline.write.close();
    // A user's own program decides how it ends. A second signal ends us, and so it too.
    if (!failure) lifeline.write.write(std::string(1, static_cast<char>(interrupting_signal())));
  }
  if (hooks.ending) hooks.ending();
  ExitResult ending = reap(supervisor);
  if (failure) std::rethrow_exception(failure);
  const Report told = Report::decode(reported);
  if (told.fault != 0) throw Error(static_cast<Fault>(told.fault), told.cause).remedy(told.remedy);
  ending.largest_process = told.largest_process;
  return ending;
}

}  // namespace slipway::sandbox
