#pragma once

// Running programs of the host, such as git and mmdebstrap. Build steps run through src/sandbox instead.

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"

namespace slipway {

// Owns a child process. Unless wait() was called, the destructor kills the process and reaps it.
class Child {
 public:
  explicit Child(pid_t pid) : pid_(pid) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  // Returns the exit status. If a signal ended the process, returns 128 plus the signal, as a shell does.
  int wait();

 private:
  pid_t pid_;
};

// Receives a program's output in chunks, which may end in the middle of a line.
using OutputCallback = std::function<void(std::string_view)>;

// The read end of a pipe, and the callback for its data.
struct PipeListener {
  const Fd* pipe;
  OutputCallback on_data;
};

// Reads all the pipes until each has reached its end. Throws when interrupted.
void drain(const std::vector<PipeListener>& listeners);

// A copy of this process's environment with `changes` applied. The changes have the form of Command::env.
std::vector<std::string> environment_with(const std::vector<std::string>& changes);

// The null-terminated array that execve() takes. The pointers are valid while `strings` is unchanged.
std::vector<char*> c_strings(const std::vector<std::string>& strings);

// Searches PATH, /usr/sbin and /sbin, and returns an absolute path. A name with a slash is taken as a path.
std::optional<fs::path> find_program(const std::string& name);
// Like find_program(), but throws if the program is missing.
// The remedy names the Debian `package`, unless `package` is empty.
fs::path require_program(const std::string& name, const std::string& package);

// A program to run. No shell is involved.
struct Command {
  std::vector<std::string> args;  // the program's name, and then its arguments
  // Changes to this process's environment: "NAME=value" sets a variable, and "NAME" removes a variable.
  std::vector<std::string> env;
  fs::path directory;              // the working directory; empty means the directory of this process
  std::string input;               // standard input
  OutputCallback on_output;        // if set, receives standard output, and CommandResult::output stays empty
  OutputCallback on_errors;        // if set, receives a copy of standard error as it arrives
  const Fd* input_from = nullptr;  // if set, replaces `input` as standard input
};

struct CommandResult {
  int status = 0;  // as Child::wait() returns it
  std::string output;
  std::string errors;  // the last 64 KiB of standard error
};

// Runs a program and waits for its exit. A non-zero status does not throw.
// The program gets SIGTERM on interruption, and when this process dies.
CommandResult run_command(const Command& command);

// Starts a program in the background, and discards its output.
// The program gets SIGTERM when the calling thread ends.
Child start_command(const Command& command);

// Like run_command(), but works even after an interruption, and cannot be interrupted. For brief clean-up
// commands. Standard output is discarded.
CommandResult run_cleanup_command(const Command& command);

}  // namespace slipway
