#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace slipway::cli {

// Declares a command's arguments, bound to variables. It hides CLI11, which costs each file that includes it
// ten seconds of compiling. Names are written as "-t,--tag".
class Arguments {
 public:
  virtual ~Arguments() = default;
  virtual void flag(const std::string& names, bool& value, const std::string& help) = 0;
  // A flag for which "--name=WORD" means "--name WORD", a positional argument.
  virtual void flag_before_word(const std::string& name, bool& value, const std::string& help) = 0;
  // `shape` stands for the value in the help, such as "FILE".
  virtual void option(const std::string& names, const std::string& shape, std::string& value,
                      const std::string& help) = 0;
  virtual void choice(const std::string& names, const std::vector<std::string>& choices, std::string& value,
                      const std::string& help) = 0;
  virtual void repeated(const std::string& names, const std::string& shape, std::vector<std::string>& values,
                        const std::string& help) = 0;
  // A repeated option that the help leaves out.
  virtual void hidden(const std::string& name, std::vector<std::string>& values) = 0;
  virtual void required(const std::string& name, std::string& value, const std::string& help) = 0;
  virtual void optional(const std::string& name, std::string& value, const std::string& help) = 0;
  // All words after the positional arguments, even those that look like options.
  virtual void rest(const std::string& name, std::vector<std::string>& values, const std::string& help) = 0;
};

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
