// Finds programs in the host's PATH, starts them with fork() and execve(), and collects their output
// and exit status.

#include "base/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway {
namespace {

// These two exit statuses follow the shell's conventions.
constexpr int kCannotExecuteStatus = 127;
constexpr int kSignalStatusBase = 128;

// The cause of a failure is usually at the end of standard error, so only the end is kept.
constexpr size_t kMaxErrorOutput = 64 * kKiB;

Fd open_standard_input(const Command& command) {
  if (command.input_from != nullptr) return Fd::duplicate(command.input_from->get(), "input");
  // A write to a pipe would block until the program reads. A write to a memory file never blocks.
  return create_memory_file(command.input, "a program's input");
}

pid_t spawn(const Command& command, const Fd& output, const Fd& errors) {
  // The child of a multi-threaded process must not allocate, so everything is prepared before fork().
  const fs::path program = require_program(command.args.at(0), "");
  const std::vector<std::string> environment = environment_with(command.env);
  const std::vector<char*> argv = c_strings(command.args);
  const std::vector<char*> envp = c_strings(environment);
  const Fd input = open_standard_input(command);

  const pid_t pid = ::fork();
  if (pid < 0) throw os_error("start " + command.args[0]);
  if (pid > 0) return pid;

  // This is the child. The kernel sends it SIGTERM when the thread that forked it ends.
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (::dup2(input.get(), STDIN_FILENO) < 0) ::_exit(kCannotExecuteStatus);
  if (::dup2(output.get(), STDOUT_FILENO) < 0) ::_exit(kCannotExecuteStatus);
  if (::dup2(errors.get(), STDERR_FILENO) < 0) ::_exit(kCannotExecuteStatus);
  if (!command.directory.empty() && ::chdir(command.directory.c_str()) != 0) ::_exit(kCannotExecuteStatus);
  ::execve(program.c_str(), argv.data(), envp.data());
  ::_exit(kCannotExecuteStatus);
}

bool is_executable(const fs::path& path) { return ::access(path.c_str(), X_OK) == 0; }

}  // namespace

Child::~Child() {
  if (pid_ <= 0) return;
  ::kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

int Child::wait() {
  // Once the process is reaped, its pid may be reused, so the destructor must not signal that pid.
  const pid_t pid = pid_;
  pid_ = 0;

  int status = 0;
  if (TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0)) < 0) throw os_error("wait for a child process");
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  return kSignalStatusBase + WTERMSIG(status);
}

void drain(const std::vector<PipeListener>& listeners) {
  std::vector<pollfd> polled;
  polled.reserve(listeners.size() + 1);
  for (const PipeListener& listener : listeners) {
    polled.push_back({.fd = listener.pipe->get(), .events = POLLIN});
  }
  polled.push_back({.fd = interrupt_descriptor(), .events = POLLIN});

  std::array<char, 64 * kKiB> buffer;
  size_t open_pipes = listeners.size();
  while (open_pipes > 0) {
    if (TEMP_FAILURE_RETRY(::poll(polled.data(), polled.size(), -1)) < 0) throw os_error("wait for output");
    throw_if_interrupted();

    for (size_t i = 0; i < listeners.size(); ++i) {
      if (polled[i].revents == 0) continue;
      const size_t count = listeners[i].pipe->read(buffer);
      if (count > 0) {
        listeners[i].on_data({buffer.data(), count});
      } else {
        polled[i].fd = -1;  // poll() ignores a negative descriptor
        --open_pipes;
      }
    }
  }
}

std::vector<std::string> environment_with(const std::vector<std::string>& changes) {
  std::vector<std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) environment.emplace_back(*entry);

  for (const std::string& change : changes) {
    const auto [name, value] = cut(change, '=');
    const std::string prefix = name + "=";
    std::erase_if(environment, [&](const std::string& entry) { return entry.starts_with(prefix); });
    if (value) environment.push_back(change);
  }
  return environment;
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::optional<fs::path> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (!is_executable(name)) return std::nullopt;
    return fs::absolute(name);
  }

  // An ordinary user's PATH often lacks the sbin directories.
  const std::string search_path = environment_variable("PATH").value_or("/usr/bin:/bin") + ":/usr/sbin:/sbin";
  for (const std::string& directory : split(search_path, ':')) {
    if (directory.empty()) continue;
    const fs::path candidate = fs::path(directory) / name;
    if (is_executable(candidate) && !fs::is_directory(candidate)) return fs::absolute(candidate);
  }
  return std::nullopt;
}

fs::path require_program(const std::string& name, const std::string& package) {
  if (const std::optional<fs::path> path = find_program(name)) return *path;

  std::string remedy = "install it, or add its directory to PATH";
  if (!package.empty()) remedy = "install it (on Debian: apt-get install " + package + ")";
  throw Error(Fault::Host, "the program " + printable(name) + " is not installed").remedy(remedy);
}

Child start_command(const Command& command) {
  const Fd null_device = Fd::open("/dev/null", O_WRONLY);
  return Child(spawn(command, null_device, null_device));
}

CommandResult run_cleanup_command(const Command& command) {
  Pipe errors = Pipe::create();
  Child child(spawn(command, Fd::open("/dev/null", O_WRONLY), errors.write));
  errors.write.close();

  CommandResult result;
  std::array<char, 4 * kKiB> buffer;
  while (const size_t count = errors.read.read(buffer)) {
    if (result.errors.size() < kMaxErrorOutput) result.errors.append(buffer.data(), count);
  }
  result.status = child.wait();
  return result;
}

CommandResult run_command(const Command& command) {
  Pipe output = Pipe::create();
  Pipe errors = Pipe::create();
  Child child(spawn(command, output.write, errors.write));
  // A pipe reaches its end only when every copy of its write end is closed.
  output.write.close();
  errors.write.close();

  CommandResult result;
  OutputCallback on_output = command.on_output;
  if (!on_output) on_output = [&](std::string_view data) { result.output += data; };
  const OutputCallback on_errors = [&](std::string_view data) {
    if (command.on_errors) command.on_errors(data);
    result.errors += data;
    if (result.errors.size() > kMaxErrorOutput) {
      result.errors.erase(0, result.errors.size() - kMaxErrorOutput);
    }
  };

  try {
    drain({{.pipe = &output.read, .on_data = on_output}, {.pipe = &errors.read, .on_data = on_errors}});
  } catch (...) {
    // SIGTERM, unlike the destructor's SIGKILL, lets a program such as mmdebstrap undo its mounts.
    ::kill(child.pid(), SIGTERM);
    output.read.close();
    errors.read.close();
    child.wait();
    throw;
  }
  result.status = child.wait();
  return result;
}

}  // namespace slipway
