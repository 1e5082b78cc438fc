#pragma once

// The interface of a subcommand, such as `slipway build`.

#include <string>

#include "cli/arguments.hpp"

namespace slipway::cli {

// The program calls describe() and declare() on every command, so these two functions must be cheap.
// It then parses the command line into the selected command's variables, and calls run().
class Command {
 public:
  struct Description {
    std::string name;
    std::string summary;  // one line that starts with a capital letter, and has no final full stop
    std::string example;  // a shell command
  };

  virtual ~Command() = default;

  virtual Description describe() const = 0;
  // Binds the command's options and positional arguments to its member variables.
  virtual void declare(Arguments& arguments) = 0;
  // Prints results to standard output, and progress and warnings to standard error.
  // Returns the exit status, or throws an Error.
  virtual int run() = 0;
};

}  // namespace slipway::cli
