#pragma once

#include <string>

#include "cli/arguments.hpp"

namespace slipway::cli {

class Command {
 public:
  struct Description {
    std::string name;
    std::string summary;
    std::string example;
  };

  virtual ~Command() = default;
  virtual Description describe() const = 0;
  virtual void declare(Arguments& arguments) = 0;
  // Returns the exit status, or throws an Error.
  virtual int run() = 0;
};

}  // namespace slipway::cli
