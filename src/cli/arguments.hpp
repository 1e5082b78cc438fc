#pragma once

// Declares the options and positional arguments of a command.
// The parser, --help, the manual page and the shell completions are all generated from these declarations.

#include <string>
#include <variant>
#include <vector>

namespace slipway::cli {

// One declared option or positional argument. The functions of Arguments describe the kinds.
struct Argument {
  enum class Kind {
    Flag,
    FlagWithPositional,
    Option,
    RepeatedOption,
    HiddenOption,
    RequiredPositional,
    OptionalPositional,
    TrailingPositionals,
  };

  bool is_positional() const { return !names.starts_with('-'); }
  bool is_hidden() const { return kind == Kind::HiddenOption; }

  Kind kind;
  std::string names;  // an option's spellings, such as "-t,--tag", or a positional's name, such as "IMAGE"
  std::string placeholder;  // stands for an option's value in the help, such as "FILE"; empty for a flag
  std::string help;         // starts with a capital letter, and has no final full stop
  std::variant<bool*, std::string*, std::vector<std::string>*> variable;  // receives the parsed value
  std::vector<std::string> choices;     // the allowed values; empty if any value is allowed
  bool is_value_optional = false;       // see Arguments::flag_with_fields()
  bool allows_options_between = false;  // see Arguments::remaining()
};

// Each function binds an argument to a variable, which must outlive this object.
// A variable keeps its initial value if the command line omits the argument.
class Arguments {
 public:
  // An option without a value.
  void flag(const std::string& names, bool& value, const std::string& help);
  // A flag that also accepts --name=WORD, which means the flag followed by the positional argument WORD.
  // A command can have only one such flag.
  void flag_with_positional(const std::string& name, bool& value, const std::string& help);

  // An option with a value. If the option is repeated, the last value wins.
  void option(const std::string& names, const std::string& placeholder, std::string& value,
              const std::string& help);
  // Like option(), but the value must be one of `choices`.
  void choice(const std::string& names, const std::vector<std::string>& choices, std::string& value,
              const std::string& help);
  // An option whose value is true, false or KEY=VALUE fields. Without a value, the option gets "true".
  // The next word counts as the value only if the word has one of those forms.
  void flag_with_fields(const std::string& name, std::string& value, const std::string& help);
  // An option that collects a value each time that the option appears.
  void repeated(const std::string& names, const std::string& placeholder, std::vector<std::string>& values,
                const std::string& help);
  // Like repeated(), but absent from the help, the manual page and the completions.
  void hidden(const std::string& name, std::vector<std::string>& values);

  // Positional arguments are matched in the order of their declarations.
  void required(const std::string& name, std::string& value, const std::string& help);
  void optional(const std::string& name, std::string& value, const std::string& help);
  // Collects everything after the other positional arguments, including words that look like options.
  void trailing(const std::string& name, std::vector<std::string>& values, const std::string& help);
  // Like trailing(), but options may stand before, between and after the collected words.
  void remaining(const std::string& name, std::vector<std::string>& values, const std::string& help);

  const std::vector<Argument>& declared() const { return declared_; }

 private:
  std::vector<Argument> declared_;
};

}  // namespace slipway::cli
