// Reads and validates single TOML values, such as versions, URLs and paths. Many of the values end up
// in a Dockerfile or on a command line, so the readers refuse control characters, leading hyphens and
// URLs with credentials.

#include "stack/read/values.hpp"

#include <algorithm>
#include <cctype>
#include <string_view>

#include "base/text.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"
#include "base/version.hpp"

namespace slipway::stack {
namespace {

bool is_allowed_in_line(unsigned char character) {
  constexpr unsigned char kDelete = 0x7f;
  if (character == '\t') return true;
  return character >= ' ' && character != kDelete;
}

bool is_variable_name(const std::string& name) {
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name.front())) != 0) return false;
  return std::ranges::all_of(
      name, [](unsigned char character) { return std::isalnum(character) != 0 || character == '_'; });
}

void refuse_url_credentials(const TomlValue& value) {
  // The test of the ending also covers schemes such as git+https.
  const Url url(value.word());
  const bool is_http = url.scheme.ends_with("http") || url.scheme.ends_with("https");
  if (!is_http || url.credentials.empty()) return;

  // An error shows the line of the file, which must not reveal the password.
  SourceLocation place = value.place();
  place.text = mask_credentials(place.text);
  throw Error(Fault::Input, "a password in a URL would end up in the lock and the image")
      .at(place)
      .remedy("put the password in ~/.netrc, and build with --secret id=netrc,src=$HOME/.netrc");
}

// PATH = "/opt/bin:$PATH" is a habit from Dockerfiles. Slipway would store the dollar sign literally.
void refuse_self_reference(const TomlValue& variable, const std::string& text) {
  const std::string& name = variable.key();
  const bool refers_to_itself =
      text.find("$" + name) != std::string::npos || text.find("${" + name) != std::string::npos;
  if (!refers_to_itself) return;
  throw variable
      .error("variables are not expanded here, so the new value would lack the old value of " + name)
      .remedy("add to a variable with prepend or append in [image], or with export in prepare");
}

}  // namespace

void require_string(const TomlValue& value) {
  value.text();  // throws for any other type
}

std::string read_line(const TomlValue& value) {
  if (!std::ranges::all_of(value.word(), is_allowed_in_line)) {
    throw value.error(value.name() + " contains a line break or a control character")
        .remedy("write the value on one line");
  }
  return value.word();
}

std::string read_word(const TomlValue& value) {
  // An unquoted number is accepted as text, but `true` or `false` in place of text is a mistake.
  if (value.is_boolean()) require_string(value);

  std::string word = read_line(value);
  if (trim(word).empty() || word.starts_with('-')) {
    throw value.error(value.name() + " cannot be " + quote(word))
        .remedy("the value must not be empty or start with \"-\"");
  }
  refuse_url_credentials(value);
  return word;
}

std::string read_version(const TomlValue& value) {
  if (!parse_version(value.word())) {
    throw value.error(quote(value.word()) + " is not a version")
        .remedy("write numbers that are separated by dots, such as \"3.12\"");
  }
  return value.word();
}

std::string read_url(const TomlValue& value) {
  std::string url = read_word(value);
  if (!is_url(url) || url.find(' ') != std::string::npos) {
    throw value.error(quote(url) + " is not a URL")
        .remedy("write a URL that starts with https:// or http://, and has no spaces");
  }
  return url;
}

std::string read_requirement(const TomlValue& value) {
  std::string requirement(trim(read_word(value)));
  if (required_name(requirement).empty()) {
    throw value.error(quote(requirement) + " does not start with the name of a package")
        .remedy("write NAME>=VERSION or NAME @ URL; make a local directory or a repository a component");
  }
  return requirement;
}

std::string read_distribution(const TomlValue& value) {
  std::string name = normalize_python_name(read_word(value));
  if (required_name(name) != name) {
    throw value.error(quote(name) + " is not the name of a Python package")
        .remedy("write only the name, without a version or extras");
  }
  return name;
}

std::string read_absolute_path(const TomlValue& value) {
  if (!read_word(value).starts_with('/')) {
    throw value.error(quote(value.text()) + " is not an absolute path").remedy("start the path with /");
  }
  return value.text();
}

std::string read_path_in_source(const TomlValue& value) {
  const fs::path path = fs::path(read_word(value)).lexically_normal();
  // In a normalised path, ".." can only come first.
  if (path.is_absolute() || *path.begin() == "..") {
    throw value.error(quote(value.word()) + " points outside the component's source")
        .remedy("write a path that is relative to the top directory of the source");
  }
  return path;
}

std::string read_choice(const TomlValue& value, const Strings& choices) {
  if (!contains(choices, value.text())) {
    throw value.error(value.name() + " cannot be " + quote(value.text()))
        .remedy(suggest(value.text(), choices, "write one of " + join(choices, ", ")));
  }
  return value.text();
}

std::string read_script(const TomlValue& value) { return replace_all(value.text(), "\r\n", "\n"); }

std::vector<const TomlValue*> items_of(const TomlValue& value) {
  if (!value.is_list()) return {&value};

  std::vector<const TomlValue*> items;
  for (const TomlValue& item : value.items()) items.push_back(&item);
  return items;
}

Strings read_list(const TomlValue& value, ItemReader read_item) {
  if (value.is_text()) return {read_item(value)};

  Strings items;
  for (const TomlValue& item : value.items()) items.push_back(read_item(item));
  return items;
}

std::vector<gpu::Target> read_gpus(const TomlValue& value) {
  // Each item is parsed on its own, so that an error can point at the item.
  Strings names;
  for (const TomlValue* item : items_of(value)) {
    try {
      for (const gpu::Target& target : gpu::parse_targets(item->word())) names.push_back(target.str());
    } catch (Error& error) {
      error.locate(item->place());
      throw;
    }
  }

  // Parsing the whole list once more removes the duplicates among the items.
  return gpu::parse_targets(join(names, ","));
}

void read_variables(const TomlValue& table, Variables& variables) {
  for (const TomlValue& variable : table.members()) {
    if (!is_variable_name(variable.key())) {
      throw variable.key_error(quote(variable.key()) + " is not the name of an environment variable")
          .remedy("use letters, digits and _, and do not start with a digit");
    }
    const std::string text = read_line(variable);
    refuse_self_reference(variable, text);
    variables[variable.key()] = text;
  }
}

void read_scripts(const TomlValue& value, std::vector<Script>& scripts) {
  for (const TomlValue* item : items_of(value)) {
    scripts.push_back({.text = read_script(*item), .place = item->place()});
  }
}

}  // namespace slipway::stack
