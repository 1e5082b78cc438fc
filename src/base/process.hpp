#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"

namespace slipway {

// An owned child process, killed and reaped with its owner.
class Child {
 public:
  explicit Child(pid_t pid) : pid_(pid) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  // The exit status, or 128 plus the signal that ended it.
  int wait();

 private:
  pid_t pid_;
};

// A pipe from a child, and who gets what arrives on it.
struct Tap {
  const Fd* pipe;
  std::function<void(std::string_view)> receive;
};

// Reads the pipes until all of them end. Throws when interrupted.
void drain(const std::vector<Tap>& taps);

// This process's environment, changed as by Command::env.
std::vector<std::string> environment_with(const std::vector<std::string>& changes);

// Strings as the null-terminated array that exec takes. It points into `strings`.
std::vector<char*> c_strings(const std::vector<std::string>& strings);

// The program's path, from PATH and the sbin directories.
std::optional<fs::path> find_program(const std::string& name);
// The same, or an error that says which Debian package has it.
fs::path require_program(const std::string& name, const std::string& package);

// A program of the host, run without a shell.
struct Command {
  std::vector<std::string> args;
  std::vector<std::string> env;  // "NAME=value" over this process's environment; "NAME" removes one
  fs::path directory;
  std::string input;
  std::function<void(std::string_view)> on_output;  // if set, gets standard output in place of `output`
  std::function<void(std::string_view)> on_errors;  // if set, sees standard error as it comes
  const Fd* input_from = nullptr;                   // if set, is read in place of `input`
};

struct CommandResult {
  int status = 0;
  std::string output;
  std::string errors;  // the end of it, if long
};

// Runs to the end. On interruption, and when this process dies, the program gets SIGTERM.
CommandResult run_command(const Command& command);
// Leaves the program running, with its output dropped. It gets SIGTERM when the calling thread ends.
Child start_command(const Command& command);

}  // namespace slipway
