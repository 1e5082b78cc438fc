#pragma once

#include <string>
#include <variant>
#include <vector>

namespace slipway::cli {

struct Argument {
  enum class Kind {
    Flag,
    FlagBeforeWord,  // "--name=WORD" means "--name WORD", a positional argument
    Option,          // the last value wins
    Repeated,
    Hidden,  // a repeated option that no help shows
    Required,
    Optional,
    Rest,  // all words after the other positional arguments, even those that look like options
  };

  Kind kind;
  std::string names;  // "-t,--tag", or "IMAGE"
  std::string shape;  // stands for an option's value in the help, such as "FILE"
  std::string help;
  std::variant<bool*, std::string*, std::vector<std::string>*> target;
  std::vector<std::string> choices;

  bool is_positional() const { return !names.starts_with('-'); }
};

// A command's arguments, bound to variables. The parser, the manual page and the completions all read this.
class Arguments {
 public:
  using Words = std::vector<std::string>;

  void flag(const std::string& names, bool& value, const std::string& help);
  void flag_before_word(const std::string& name, bool& value, const std::string& help);
  void option(const std::string& names, const std::string& shape, std::string& value,
              const std::string& help);
  void choice(const std::string& names, const Words& choices, std::string& value, const std::string& help);
  void repeated(const std::string& names, const std::string& shape, Words& values, const std::string& help);
  void hidden(const std::string& name, Words& values);
  void required(const std::string& name, std::string& value, const std::string& help);
  void optional(const std::string& name, std::string& value, const std::string& help);
  void rest(const std::string& name, Words& values, const std::string& help);

  const std::vector<Argument>& all() const { return all_; }

 private:
  std::vector<Argument> all_;
};

}  // namespace slipway::cli
