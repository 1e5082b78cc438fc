#pragma once

// Readers for the kinds of TOML value that occur in image descriptions, per-project build settings and lock
// files. Each reader validates its value, and throws an input error that points at an invalid value.

#include <string>
#include <vector>

#include "base/toml.hpp"
#include "stack/stack.hpp"

namespace slipway::stack {

// Throws unless the value is a string.
void require_string(const TomlValue& value);

// A string, number or boolean, as text. A line break or another control character is an error,
// because the text may go into a line of a Dockerfile.
std::string read_line(const TomlValue& value);

// Like read_line(), for text that may become an argument of a command.
// Refuses a boolean, blank text, a leading "-", and an HTTP URL with credentials.
std::string read_word(const TomlValue& value);

// A dotted version number, such as "3.12".
std::string read_version(const TomlValue& value);
// An http:// or https:// URL without credentials.
std::string read_url(const TomlValue& value);
// A Python requirement that starts with a package name.
std::string read_requirement(const TomlValue& value);
// The name of a Python distribution. The result is normalised.
std::string read_distribution(const TomlValue& value);
std::string read_absolute_path(const TomlValue& value);
// A relative path that stays inside a project's source tree. The result is normalised.
std::string read_path_in_source(const TomlValue& value);
// A string that must be one of `choices`.
std::string read_choice(const TomlValue& value, const Strings& choices);
// A string that may have several lines. CRLF becomes LF.
std::string read_script(const TomlValue& value);

// The items of a list. Any other value counts as a list of one item.
std::vector<const TomlValue*> items_of(const TomlValue& value);

// A list, or a single string, whose items are read with `read_item`.
using ItemReader = std::string (*)(const TomlValue&);
Strings read_list(const TomlValue& value, ItemReader read_item = read_word);

// GPU products or targets, without duplicates. One string may name several GPUs.
std::vector<gpu::Target> read_gpus(const TomlValue& value);

// Adds a table of environment variables to `variables`. A new value replaces an existing value.
void read_variables(const TomlValue& table, Variables& variables);

// Appends a script, or a list of scripts, to `scripts`.
void read_scripts(const TomlValue& value, std::vector<Script>& scripts);

}  // namespace slipway::stack
