// Reads the TOML lists of system, pip and conda packages that a build or an image needs. The key `without`
// removes packages that a recipe (a project's reusable default settings) has asked for.

#include "stack/read/read_needs.hpp"

#include <string_view>

#include "base/text.hpp"
#include "stack/read/values.hpp"

namespace slipway::stack {
namespace {

void add_system_packages_of_table(const TomlValue& table, Strings& packages) {
  if (const TomlValue* list = table.find("system")) append(packages, read_list(*list));

  for (const char* package_manager : {"apt", "dnf"}) {
    const TomlValue* list = table.find(package_manager);
    if (list == nullptr) continue;
    const std::string prefix = std::string(package_manager) + ":";
    for (const std::string& name : read_list(*list)) append(packages, {prefix + name});
  }
}

// Removes a package or a requirements file that a recipe asked for.
// An unknown name is no error, because a later version of the recipe may drop the name.
void remove_need(const std::string& name, Needs& needs) {
  const auto is_system_package = [&](std::string_view package) {
    if (!consume_prefix(package, "apt:")) consume_prefix(package, "dnf:");
    return package == name || package == name + "?";
  };
  const auto is_requirement = [&](const std::string& requirement) {
    return required_name(requirement) == normalize_python_name(name);
  };

  std::erase_if(needs.system, is_system_package);
  std::erase_if(needs.pip, is_requirement);
  std::erase_if(needs.conda, is_requirement);
  std::erase(needs.requirements, name);
}

}  // namespace

void read_system_packages(const TomlValue& value, Strings& packages) {
  if (!value.is_table()) {
    append(packages, read_list(value));
    return;
  }
  value.allow({"system", "apt", "dnf"});
  add_system_packages_of_table(value, packages);
}

void read_needs(const TomlValue& value, Needs& needs, const Strings& extra_keys) {
  if (!value.is_table()) {
    append(needs.system, read_list(value));
    return;
  }

  Strings allowed_keys{"system", "apt", "dnf", "pip"};
  append(allowed_keys, extra_keys);
  value.allow(allowed_keys);

  // Removals come first, so one table can replace a recipe's requirement with another version.
  if (const TomlValue* names = value.find("without")) {
    for (const TomlValue* name : items_of(*names)) remove_need(read_word(*name), needs);
  }

  add_system_packages_of_table(value, needs.system);
  if (const TomlValue* list = value.find("pip")) append(needs.pip, read_list(*list, read_requirement));
  if (const TomlValue* list = value.find("requirements")) {
    append(needs.requirements, read_list(*list, read_path_in_source));
  }
  if (const TomlValue* list = value.find("conda")) append(needs.conda, read_list(*list));
}

}  // namespace slipway::stack
