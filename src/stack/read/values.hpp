#pragma once

// The kinds of value that stacks and recipes share. Each fault is an input error at the value.

#include "base/toml.hpp"
#include "stack/stack.hpp"

namespace slipway::stack {

// Text without a line end or another control character, which no Dockerfile line could hold.
std::string read_line(const TomlValue& value);
// The same, and neither empty nor like an option.
std::string read_word(const TomlValue& value);
// A list of what `read` takes. A lone value counts as a list of one.
Words read_list(const TomlValue& value, std::string (*read)(const TomlValue&) = read_word);
std::vector<const TomlValue*> items_of(const TomlValue& value);

std::string read_version(const TomlValue& value);
std::string read_url(const TomlValue& value);  // http or https, with no password
std::string read_requirement(const TomlValue& value);
std::string read_distribution(const TomlValue& value);
std::string read_absolute(const TomlValue& value);
std::string read_inner_path(const TomlValue& value);  // relative, and not leading upwards
std::string read_choice(const TomlValue& value, const Words& choices);
std::string read_script(const TomlValue& value);
std::vector<gpu::Target> read_gpus(const TomlValue& value);

// These add to what is there.
void read_variables(const TomlValue& table, Variables& variables);
void read_packages(const TomlValue& value, Words& packages);
void read_needs(const TomlValue& value, Needs& needs, const Words& more_keys);
void read_scripts(const TomlValue& value, std::vector<Script>& scripts);

}  // namespace slipway::stack
