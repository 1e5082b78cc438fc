#include "cli/arguments.hpp"

#include "base/text.hpp"

namespace slipway::cli {

void Arguments::flag(const std::string& names, bool& value, const std::string& help) {
  all_.push_back({Argument::Kind::Flag, names, "", help, &value});
}

void Arguments::flag_before_word(const std::string& name, bool& value, const std::string& help) {
  all_.push_back({Argument::Kind::FlagBeforeWord, name, "", help, &value});
}

void Arguments::option(const std::string& names, const std::string& shape, std::string& value,
                       const std::string& help) {
  all_.push_back({Argument::Kind::Option, names, shape, help, &value});
}

void Arguments::choice(const std::string& names, const Words& choices, std::string& value,
                       const std::string& help) {
  all_.push_back({Argument::Kind::Option, names, join(choices, "|"), help, &value, choices});
}

void Arguments::repeated(const std::string& names, const std::string& shape, Words& values,
                         const std::string& help) {
  all_.push_back({Argument::Kind::Repeated, names, shape, help, &values});
}

void Arguments::hidden(const std::string& name, Words& values) {
  all_.push_back({Argument::Kind::Hidden, name, "", "", &values});
}

void Arguments::required(const std::string& name, std::string& value, const std::string& help) {
  all_.push_back({Argument::Kind::Required, name, "", help, &value});
}

void Arguments::optional(const std::string& name, std::string& value, const std::string& help) {
  all_.push_back({Argument::Kind::Optional, name, "", help, &value});
}

void Arguments::rest(const std::string& name, Words& values, const std::string& help) {
  all_.push_back({Argument::Kind::Rest, name, "", help, &values});
}

}  // namespace slipway::cli
