#include "base/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway {
namespace {

// A file in memory: unlike a pipe, it never makes us wait for the reader.
Fd input_file(std::string_view data) {
  Fd file(::memfd_create("input", MFD_CLOEXEC), "a program's input");
  if (!file) throw os_error("create a program's input");
  file.write(data);
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

pid_t spawn(const Command& command, const Fd& output, const Fd& errors) {
  const fs::path program = require_program(command.args.at(0), "");
  const std::vector<std::string> environment = environment_with(command.env);
  const std::vector<char*> argv = c_strings(command.args);
  const std::vector<char*> envp = c_strings(environment);
  const Fd input = command.input_from != nullptr ? Fd::duplicate(command.input_from->get(), "input")
                                                 : input_file(command.input);
  const pid_t pid = ::fork();
  if (pid < 0) throw os_error("start " + command.args[0]);
  if (pid > 0) return pid;
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (::dup2(input.get(), 0) >= 0 && ::dup2(output.get(), 1) >= 0 && ::dup2(errors.get(), 2) >= 0 &&
      (command.directory.empty() || ::chdir(command.directory.c_str()) == 0)) {
    ::execve(program.c_str(), argv.data(), envp.data());
  }
  ::_exit(127);
}

}  // namespace

Child::~Child() {
  if (pid_ <= 0) return;
  ::kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

int Child::wait() {
  int status = 0;
  const pid_t pid = std::exchange(pid_, 0);
  if (TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0)) < 0) throw os_error("wait for a child process");
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void drain(const std::vector<Tap>& taps) {
  std::vector<pollfd> watched;
  watched.reserve(taps.size() + 1);
  for (const auto& tap : taps) watched.push_back({tap.pipe->get(), POLLIN, 0});
  watched.push_back({interrupt_descriptor(), POLLIN, 0});
  std::array<char, 64 * kKiB> buffer;
  for (size_t open = taps.size(); open > 0;) {
    if (TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), -1)) < 0) throw os_error("wait for output");
    throw_if_interrupted();
    for (size_t i = 0; i < taps.size(); ++i) {
      if (watched[i].revents == 0) continue;
      if (const size_t count = taps[i].pipe->read(buffer)) {
        taps[i].receive({buffer.data(), count});
      } else {
        watched[i].fd = -1;
        --open;
      }
    }
  }
}

std::vector<std::string> environment_with(const std::vector<std::string>& changes) {
  std::vector<std::string> result;
  for (char** entry = environ; *entry != nullptr; ++entry) result.emplace_back(*entry);
  for (const auto& change : changes) {
    const Cut variable = cut(change, '=');
    std::erase_if(result, [&](const std::string& entry) { return entry.starts_with(variable.before + "="); });
    if (variable.after) result.push_back(change);
  }
  return result;
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const auto& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::optional<fs::path> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return ::access(name.c_str(), X_OK) == 0 ? std::optional(fs::absolute(name)) : std::nullopt;
  }
  for (const auto& directory :
       split(environment_variable("PATH").value_or("/usr/bin:/bin") + ":/usr/sbin:/sbin", ':')) {
    const fs::path path = fs::path(directory) / name;
    if (!directory.empty() && ::access(path.c_str(), X_OK) == 0 && !fs::is_directory(path))
      return fs::absolute(path);
  }
  return std::nullopt;
}

fs::path require_program(const std::string& name, const std::string& package) {
  if (auto path = find_program(name)) return *path;
  throw Error(Fault::Host, "the program " + printable(name) + " is not installed")
      .remedy(package.empty() ? "install it, or add its directory to PATH"
                              : "install it (on Debian: apt-get install " + package + ")");
}

Child start_command(const Command& command) {
  const Fd nowhere = Fd::open("/dev/null", O_WRONLY);
  return Child(spawn(command, nowhere, nowhere));
}

CommandResult run_command(const Command& command) {
  Pipe output = Pipe::create();
  Pipe errors = Pipe::create();
  Child child(spawn(command, output.write, errors.write));
  output.write.close();
  errors.write.close();

  CommandResult result;
  const auto keep_output = [&](std::string_view data) { result.output += data; };
  const auto keep_errors = [&](std::string_view data) {
    if (command.on_errors) command.on_errors(data);
    result.errors += data;
    result.errors.erase(0, result.errors.size() - std::min<size_t>(result.errors.size(), 64 * kKiB));
  };
  try {
    drain({{&output.read, command.on_output ? command.on_output : keep_output}, {&errors.read, keep_errors}});
  } catch (...) {
    // Programs such as mmdebstrap have mounts to undo, so they are asked rather than killed.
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
