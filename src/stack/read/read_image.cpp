// Reads and validates the images that a stack (a TOML file) describes: the main image in [image], and further
// images in [variants.NAME]. Each image can leave out some of the stack's components, the projects that are
// compiled or installed.
//
// A variant starts as a copy of its parent, which is the main image unless `extends` names another variant.
// The variant's table is then applied to the copy.
// Lists grow, tables are merged, and any other value is replaced.

#include "stack/read/read_image.hpp"

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/text.hpp"
#include "stack/read/read_image_files.hpp"
#include "stack/read/read_needs.hpp"
#include "stack/read/values.hpp"

namespace slipway::stack {
namespace {

const Strings kImageKeys{"pip",     "requirements", "pylock",  "indexes", "packages", "files",   "env",
                         "prepend", "append",       "labels",  "ports",   "user",     "workdir", "entrypoint",
                         "cmd",     "writable",     "without", "with",    "relax",    "run",     "dockerfile",
                         "smoke",   "gpu_smoke",    "toolkit", "slim",    "slim_also"};
const Strings kVariantOnlyKeys{"extends", "install", "wheels"};

bool is_port_number(const std::string& text) { return parse_number<uint16_t>(text).value_or(0) > 0; }

// The syntax is that of EXPOSE: FIRST[-LAST][/PROTOCOL].
std::string read_port(const TomlValue& value) {
  std::string text = lower(read_word(value));
  const auto [range, protocol] = cut(text, '/');
  const auto [first_port, last_port] = cut(range, '-');

  const bool is_valid_range = is_port_number(first_port) && (!last_port || is_port_number(*last_port));
  const bool is_valid_protocol = !protocol || protocol == "tcp" || protocol == "udp" || protocol == "sctp";
  if (!is_valid_range || !is_valid_protocol) {
    throw value.error(quote(value.word()) + " is not a port").remedy("write 8000, or \"8000/udp\"");
  }
  return text;
}

// TOML turns the bare key org.example.name into nested tables. The recursion joins the parts again.
void read_labels(const TomlValue& table, const std::string& prefix, Variables& labels) {
  for (const TomlValue& member : table.members()) {
    const std::string& key = member.key();
    const bool is_valid_key = !key.empty() && printable(key) == key && key.find('=') == std::string::npos;
    if (!is_valid_key) {
      throw member.key_error("this key is not a valid label name").remedy("use one line of text without =");
    }

    if (member.is_table()) {
      read_labels(member, prefix + key + ".", labels);
    } else {
      labels[prefix + key] = read_line(member);
    }
  }
}

Error unknown_component_error(const TomlValue& name, const Stack& stack) {
  Strings known_names;
  for (const Component& component : stack.components) known_names.push_back(component.name);
  return name.error("there is no component " + quote(name.text()))
      .remedy(suggest(name.text(), known_names, "the components are " + join(known_names, ", ")));
}

// A component that was left out may still be named, so a change of the stack's GPUs needs no other edit.
Strings read_component_names(const TomlValue& value, const Stack& stack) {
  Strings names;
  for (const TomlValue* item : items_of(value)) {
    const std::string name = lower(item->text());
    const bool is_known = stack.find(name) != nullptr || stack.left_out.contains(name);
    if (!is_known) throw unknown_component_error(*item, stack);
    names.push_back(name);
  }
  return names;
}

// Unlike the items of other lists, arguments may be empty, repeat, or start with "-".
Strings read_command_arguments(const TomlValue& list) {
  Strings arguments;
  for (const TomlValue& item : list.items()) arguments.push_back(item.word());
  return arguments;
}

void read_relaxed_dependencies(const TomlValue& table, Image& image) {
  for (const TomlValue& member : table.members()) {
    const std::string distribution = normalize_python_name(member.key());
    append(image.relax[distribution], read_list(member, read_distribution));
  }
}

// The key of the same name at the top of the file is a table, and lands here if it follows a table's heading.
bool read_toolkit_switch(const TomlValue& value) {
  if (!value.is_table()) return value.boolean();
  throw value.error("an image's toolkit is true or false")
      .remedy("write toolkit = true for a devel image, and move this table above the first [heading]");
}

// Each of the next three functions handles one group of keys, and ignores any other key.

void apply_image_content_key(const TomlValue& value, Image& image) {
  const std::string& key = value.key();
  if (key == "pip") append(image.pip, read_list(value, read_requirement));
  if (key == "requirements") append(image.requirements, read_list(value));
  if (key == "pylock") image.pylock = read_word(value);
  if (key == "indexes") append(image.indexes, read_list(value, read_url));
  if (key == "relax") read_relaxed_dependencies(value, image);
  if (key == "install") image.install = value.boolean();
  if (key == "toolkit") image.toolkit = read_toolkit_switch(value);
  if (key == "slim_also") append(image.slim_also, read_list(value));

  if (key == "packages") read_system_packages(value, image.packages);
  if (key == "files") read_image_files(value, image.files);
  if (key == "writable") append(image.writable, read_list(value, read_absolute_path));

  if (key == "run") read_scripts(value, image.run);
  if (key == "dockerfile") read_scripts(value, image.dockerfile);
  if (key == "smoke") read_scripts(value, image.smoke);
  if (key == "gpu_smoke") read_scripts(value, image.gpu_smoke);
}

void apply_component_selection_key(const TomlValue& value, const Stack& stack, Image& image) {
  const std::string& key = value.key();
  if (key == "wheels") {
    image.wheels = read_component_names(value, stack);
  } else if (key == "without") {
    for (const std::string& name : read_component_names(value, stack)) image.without.insert(name);
  } else if (key == "with") {
    for (const std::string& name : read_component_names(value, stack)) image.without.erase(name);
  }
}

void apply_image_config_key(const TomlValue& value, Image& image) {
  const std::string& key = value.key();
  if (key == "env") read_variables(value, image.env);
  if (key == "prepend") read_variables(value, image.prepend);
  if (key == "append") read_variables(value, image.append);
  if (key == "labels") read_labels(value, "", image.labels);
  if (key == "ports") append(image.ports, read_list(value, read_port));
  if (key == "user") image.user = read_user_and_group(value);
  if (key == "workdir") image.workdir = read_absolute_path(value);
  if (key == "entrypoint") image.entrypoint = read_command_arguments(value);
  if (key == "cmd") image.cmd = read_command_arguments(value);
}

bool read_slim_switch(const TomlValue& value, const Stack& stack) {
  if (!value.boolean() || !stack.gpus.empty()) return value.boolean();
  throw value.error("slim = true needs the stack's GPUs").remedy("add gpus = [...] at the top of the stack");
}

void apply_image_table(const TomlValue& table, const Stack& stack, Image& image) {
  image.name = table.key();
  image.place = table.key_place();

  // As in a Dockerfile, a new entry point discards the inherited arguments.
  if (table.find("entrypoint") != nullptr) image.cmd.reset();

  if (const TomlValue* slim = table.find("slim")) image.slim = read_slim_switch(*slim, stack);

  for (const TomlValue& value : table.members()) {
    apply_image_content_key(value, image);
    apply_component_selection_key(value, stack, image);
    apply_image_config_key(value, image);
  }
}

Image read_main_image(const TomlValue& document, const Stack& stack) {
  Image image{.name = kMainImageName, .place = {.file = stack.file, .line = 1}};
  if (const TomlValue* table = document.find("image")) {
    table->allow(kImageKeys);
    apply_image_table(*table, stack, image);
  }
  return image;
}

// A variant's name becomes the name of a stage in the Dockerfile.
void check_variant_name(const TomlValue& table) {
  const std::string& name = table.key();
  const auto invalid_name = [&] {
    return table.key_error(quote(name) + " is not a valid name for a variant");
  };

  const bool is_stack_target =
      name == kMainImageName || name == "wheels" || name.starts_with("out-") || name.starts_with("test-");
  const bool is_reserved_in_dockerfiles = name == "scratch" || name == "context";
  if (is_stack_target || is_reserved_in_dockerfiles) {
    throw invalid_name().remedy("this name is reserved, so choose another name");
  }

  constexpr std::string_view kAllowedCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-_";
  const bool starts_with_letter = !name.empty() && name.front() >= 'a' && name.front() <= 'z';
  if (!starts_with_letter || name.find_first_not_of(kAllowedCharacters) != std::string::npos) {
    throw invalid_name().remedy("start with a letter, and use lower-case letters, digits, - and _");
  }
}

// Only an earlier image can be extended, which rules out cycles.
const Image& find_parent_image(const TomlValue& table, const std::vector<Image>& earlier_images) {
  const TomlValue* extends = table.find("extends");
  if (extends == nullptr) return earlier_images.front();

  const auto parent = std::ranges::find(earlier_images, extends->text(), &Image::name);
  if (parent != earlier_images.end()) return *parent;

  Strings earlier_names;
  for (const Image& image : earlier_images) earlier_names.push_back(image.name);
  throw extends->error("no variant " + quote(extends->text()) + " is defined before this variant")
      .remedy(
          suggest(extends->text(), earlier_names, "a variant can extend only a variant that is above it"));
}

void refuse_image_keys_beside_wheels(const TomlValue& table) {
  for (const TomlValue& value : table.members()) {
    if (value.key() == "wheels" || value.key() == "extends") continue;
    throw value.key_error(value.key() + " conflicts with wheels, which produces no image")
        .remedy("move this key to another variant");
  }
}

Image read_variant(const TomlValue& table, const std::vector<Image>& earlier_images, const Stack& stack) {
  check_variant_name(table);
  Image variant = find_parent_image(table, earlier_images);

  Strings allowed_keys = kImageKeys;
  append(allowed_keys, kVariantOnlyKeys);
  table.allow(allowed_keys);

  apply_image_table(table, stack, variant);
  if (variant.wheels) {
    refuse_image_keys_beside_wheels(table);
    variant.toolkit = false;
    variant.slim = false;
  }
  if (variant.toolkit && !variant.install) {
    throw table.key_error("toolkit = true conflicts with install = false, which installs no Python package")
        .remedy("write toolkit = false in this variant");
  }
  return variant;
}

}  // namespace

std::vector<Image> read_images(const TomlValue& document, const Stack& stack) {
  std::vector<Image> images{read_main_image(document, stack)};
  if (const TomlValue* variants = document.find("variants")) {
    for (const TomlValue& table : variants->members()) images.push_back(read_variant(table, images, stack));
  }
  return images;
}

}  // namespace slipway::stack
