#include "stack/read/values.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"
#include "base/version.hpp"

namespace slipway::stack {
namespace {

bool is_one_line(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; });
}

void add_packages(const TomlValue& table, Words& packages) {
  for (const std::string family : {"system", "apt", "dnf"}) {
    const TomlValue* list = table.find(family);
    for (const std::string& name : list == nullptr ? Words() : read_list(*list))
      append(packages, {family == "system" ? name : family + ":" + name});
  }
}

// Takes away what a recipe asked for. A name that it did not ask for is no fault, since recipes change.
void remove_need(const TomlValue& value, Needs& needs) {
  const std::string name = read_word(value);
  std::erase_if(needs.system, [&](std::string_view package) {
    if (!consume_prefix(package, "apt:")) consume_prefix(package, "dnf:");
    return package == name || package == name + "?";
  });
  for (Words* list : {&needs.pip, &needs.conda})
    std::erase_if(*list, [&](const std::string& one) { return required_name(one) == python_name(name); });
  std::erase(needs.requirements, name);
}

}  // namespace

std::string read_line(const TomlValue& value) {
  if (!is_one_line(value.word()))
    throw value.error(value.name() + " holds a line end or a control character")
        .remedy("write it on one line");
  return value.word();
}

std::string read_word(const TomlValue& value) {
  if (value.is_boolean()) value.text();
  std::string word = read_line(value);
  if (trim(word).empty() || word.starts_with('-'))
    throw value.error(value.name() + " cannot be " + quote(word))
        .remedy("it may be neither empty nor start with \"-\"");
  if (const Url url(word); url.scheme.ends_with("http") || url.scheme.ends_with("https")) {
    if (url.credentials.empty()) return word;
    Place place = value.place();
    place.text = mask_credentials(place.text);
    throw Error(Fault::Input, "a password in a URL would end up in the lock and the image")
        .at(place)
        .remedy("put it in ~/.netrc, and build with --secret id=netrc,src=$HOME/.netrc");
  }
  return word;
}

std::vector<const TomlValue*> items_of(const TomlValue& value) {
  if (!value.is_list()) return {&value};
  std::vector<const TomlValue*> items;
  for (const TomlValue& item : value.items()) items.push_back(&item);
  return items;
}

Words read_list(const TomlValue& value, std::string (*read)(const TomlValue&)) {
  if (!value.is_text()) value.items();
  Words words;
  for (const TomlValue* item : items_of(value)) words.push_back(read(*item));
  return words;
}

std::string read_version(const TomlValue& value) {
  if (!parse_version(value.word()))
    throw value.error(quote(value.word()) + " is not a version")
        .remedy("write numbers with dots between, such as \"3.12\"");
  return value.word();
}

std::string read_url(const TomlValue& value) {
  std::string url = read_word(value);
  if (!is_url(url) || url.find(' ') != std::string::npos)
    throw value.error(quote(url) + " is not a URL").remedy("start it with https:// or http://");
  return url;
}

std::string read_requirement(const TomlValue& value) {
  std::string text(trim(read_word(value)));
  if (required_name(text).empty()) {
    throw value.error(quote(text) + " does not start with the name of a package")
        .remedy(
            "write NAME>=VERSION or NAME @ URL; a local directory or a repository is better as a component");
  }
  return text;
}

std::string read_distribution(const TomlValue& value) {
  std::string name = python_name(read_word(value));
  if (required_name(name) != name)
    throw value.error(quote(name) + " is not the name of a Python package").remedy("write the name alone");
  return name;
}

std::string read_absolute(const TomlValue& value) {
  if (!read_word(value).starts_with('/'))
    throw value.error(quote(value.text()) + " is not an absolute path").remedy("start it with /");
  return value.text();
}

std::string read_inner_path(const TomlValue& value) {
  const fs::path path = fs::path(read_word(value)).lexically_normal();
  if (path.is_absolute() || *path.begin() == "..")
    throw value.error(quote(value.word()) + " leads out of the source")
        .remedy("write a path from the source's top");
  return path;
}

std::string read_choice(const TomlValue& value, const Words& choices) {
  if (std::ranges::count(choices, value.text()) == 0) {
    throw value.error(value.name() + " cannot be " + quote(value.text()))
        .remedy(suggest(value.text(), choices, "it is one of " + join(choices, ", ")));
  }
  return value.text();
}

std::string read_script(const TomlValue& value) { return replace_all(value.text(), "\r\n", "\n"); }

std::vector<gpu::Target> read_gpus(const TomlValue& value) {
  Words names;
  for (const TomlValue* item : items_of(value)) {
    try {
      for (const gpu::Target& target : gpu::parse_targets(item->word())) names.push_back(target.str());
    } catch (Error& error) {
      error.locate(item->place());
      throw;
    }
  }
  return gpu::parse_targets(join(names, ","));
}

void read_variables(const TomlValue& table, Variables& variables) {
  for (const TomlValue& member : table.members()) {
    const std::string& name = member.key();
    const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
        !std::ranges::all_of(name, is_plain))
      throw member.key_error(quote(name) + " is not the name of a variable")
          .remedy("use letters, digits and _");
    variables[name] = read_line(member);
    if (variables[name].find("$" + name) != std::string::npos ||
        variables[name].find("${" + name) != std::string::npos)
      throw member.error("a value is plain text, so this would not hold the old " + name)
          .remedy("add to a variable with prepend or append in [image], or with export in prepare");
  }
}

void read_packages(const TomlValue& value, Words& packages) {
  if (!value.is_table()) return append(packages, read_list(value));
  value.allow({"system", "apt", "dnf"});
  add_packages(value, packages);
}

void read_needs(const TomlValue& value, Needs& needs, const Words& more_keys) {
  if (!value.is_table()) return append(needs.system, read_list(value));
  Words keys{"system", "apt", "dnf", "pip"};
  append(keys, more_keys);
  value.allow(keys);
  if (const auto* list = value.find("without")) {
    for (const TomlValue* item : items_of(*list)) remove_need(*item, needs);
  }
  add_packages(value, needs.system);
  if (const auto* list = value.find("pip")) append(needs.pip, read_list(*list, read_requirement));
  if (const auto* list = value.find("requirements"))
    append(needs.requirements, read_list(*list, read_inner_path));
  if (const auto* list = value.find("conda")) append(needs.conda, read_list(*list));
}

void read_scripts(const TomlValue& value, std::vector<Script>& scripts) {
  for (const TomlValue* item : items_of(value)) scripts.push_back({read_script(*item), item->place()});
}

}  // namespace slipway::stack
