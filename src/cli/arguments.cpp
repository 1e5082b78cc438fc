// Records the options and positional arguments that a subcommand declares, each with its help text and the
// variable that receives its value. Nothing is parsed here.

#include "cli/arguments.hpp"

#include "base/text.hpp"

namespace slipway::cli {

void Arguments::flag(const std::string& names, bool& value, const std::string& help) {
  declared_.push_back({.kind = Argument::Kind::Flag, .names = names, .help = help, .variable = &value});
}

void Arguments::flag_with_positional(const std::string& name, bool& value, const std::string& help) {
  declared_.push_back(
      {.kind = Argument::Kind::FlagWithPositional, .names = name, .help = help, .variable = &value});
}

void Arguments::option(const std::string& names, const std::string& placeholder, std::string& value,
                       const std::string& help) {
  declared_.push_back({.kind = Argument::Kind::Option,
                       .names = names,
                       .placeholder = placeholder,
                       .help = help,
                       .variable = &value});
}

void Arguments::choice(const std::string& names, const std::vector<std::string>& choices, std::string& value,
                       const std::string& help) {
  declared_.push_back({.kind = Argument::Kind::Option,
                       .names = names,
                       .placeholder = join(choices, "|"),
                       .help = help,
                       .variable = &value,
                       .choices = choices});
}

void Arguments::flag_with_fields(const std::string& name, std::string& value, const std::string& help) {
  option(name, "[BOOL|KEY=VALUE,...]", value, help);
  declared_.back().is_value_optional = true;
}

void Arguments::repeated(const std::string& names, const std::string& placeholder,
                         std::vector<std::string>& values, const std::string& help) {
  declared_.push_back({.kind = Argument::Kind::RepeatedOption,
                       .names = names,
                       .placeholder = placeholder,
                       .help = help,
                       .variable = &values});
}

void Arguments::hidden(const std::string& name, std::vector<std::string>& values) {
  declared_.push_back({.kind = Argument::Kind::HiddenOption, .names = name, .variable = &values});
}

void Arguments::required(const std::string& name, std::string& value, const std::string& help) {
  declared_.push_back(
      {.kind = Argument::Kind::RequiredPositional, .names = name, .help = help, .variable = &value});
}

void Arguments::optional(const std::string& name, std::string& value, const std::string& help) {
  declared_.push_back(
      {.kind = Argument::Kind::OptionalPositional, .names = name, .help = help, .variable = &value});
}

void Arguments::trailing(const std::string& name, std::vector<std::string>& values, const std::string& help) {
  declared_.push_back(
      {.kind = Argument::Kind::TrailingPositionals, .names = name, .help = help, .variable = &values});
}

void Arguments::remaining(const std::string& name, std::vector<std::string>& values,
                          const std::string& help) {
  trailing(name, values, help);
  declared_.back().allows_options_between = true;
}

}  // namespace slipway::cli
