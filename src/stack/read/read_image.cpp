#include "stack/read/read_image.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace slipway::stack {
namespace {

const Words kImageKeys{"pip",     "requirements", "pylock",     "indexes",  "packages", "files",
                       "env",     "prepend",      "append",     "labels",   "ports",    "user",
                       "workdir", "entrypoint",   "cmd",        "writable", "without",  "with",
                       "relax",   "run",          "dockerfile", "smoke"};

std::string read_account(const TomlValue& value) {
  std::string text = read_word(value);
  if (lower(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.:") != std::string::npos)
    throw value.error(quote(text) + " is not a user").remedy("write USER or USER:GROUP, by name or number");
  return text;
}

std::string read_port(const TomlValue& value) {
  const auto [numbers, protocol] = cut(lower(read_word(value)), '/');
  const auto [first, last] = cut(numbers, '-');
  const auto is_port = [](const std::string& text) { return parse_number<uint16_t>(text).value_or(0) > 0; };
  if (!is_port(first) || !is_port(last.value_or(first)) ||
      (protocol && protocol != "tcp" && protocol != "udp" && protocol != "sctp"))
    throw value.error(quote(value.word()) + " is not a port").remedy("write 8000, or \"8000/udp\"");
  return lower(value.word());
}

ImageFile read_image_file(const TomlValue& table) {
  table.allow({"to", "from", "text", "url", "mode", "owner"});
  ImageFile file{.place = table.place()};
  int sources = 0;
  for (const TomlValue& value : table.members()) {
    const std::string& key = value.key();
    if (key == "to") file.to = read_absolute(value);
    if (key == "owner") file.owner = read_account(value);
    if (key == "mode") {
      file.mode = replace_all(value.word(), "0o", "");
      if (parse_number<uint16_t>(file.mode, 8).value_or(010000) > 07777)
        throw value.error(quote(value.word()) + " is not a mode")
            .remedy("write octal digits, such as \"755\"");
    }
    if (key != "from" && key != "text" && key != "url") continue;
    ++sources;
    file.kind = key == "from"  ? ImageFile::Kind::Local
                : key == "url" ? ImageFile::Kind::Url
                               : ImageFile::Kind::Text;
    file.from = key == "from" ? read_word(value) : key == "url" ? read_url(value) : read_script(value);
  }
  if (sources != 1 || file.to.empty() || (file.kind == ImageFile::Kind::Text && file.to.ends_with('/')))
    throw table.error("a file needs its path in to, and one of from, text and url")
        .remedy(R"(write { from = "FILE", to = "/PATH" })");
  return file;
}

void read_image_files(const TomlValue& value, std::vector<ImageFile>& files) {
  if (value.is_list()) {
    for (const TomlValue& item : value.items()) files.push_back(read_image_file(item));
    return;
  }
  for (const TomlValue& member : value.members()) {
    if (member.key().empty() || printable(member.key()) != member.key() || member.is_table())
      throw member.key_error("this is not the path of a file")
          .remedy(R"(write "SOURCE" = "/PATH", both in quotes)");
    files.push_back({.from = member.key(), .to = read_absolute(member), .place = member.place()});
  }
}

// Dots in a bare key make tables, and labels are full of dots.
void read_labels(const TomlValue& table, const std::string& prefix, Variables& labels) {
  for (const TomlValue& member : table.members()) {
    if (member.key().empty() || printable(member.key()) != member.key() ||
        member.key().find('=') != std::string::npos)
      throw member.key_error("this cannot name a label").remedy("use one line of text without =");
    if (member.is_table()) {
      read_labels(member, prefix + member.key() + ".", labels);
    } else {
      labels[prefix + member.key()] = read_line(member);
    }
  }
}

Words read_component_names(const TomlValue& value, const Stack& stack) {
  Words known;
  for (const Component& component : stack.components) known.push_back(component.name);
  Words names;
  for (const TomlValue* item : items_of(value)) {
    names.push_back(lower(item->text()));
    if (stack.find(names.back()) != nullptr || stack.left_out.contains(names.back())) continue;
    throw item->error("there is no component " + quote(item->text()))
        .remedy(suggest(item->text(), known, "the components are " + join(known, ", ")));
  }
  return names;
}

Words read_arguments(const TomlValue& value) {
  Words words;
  for (const TomlValue& item : value.items()) words.push_back(item.word());
  return words;
}

void add_content(Image& image, const TomlValue& value, const Stack& stack) {
  const std::string& key = value.key();
  if (key == "pip") append(image.pip, read_list(value, read_requirement));
  if (key == "requirements") append(image.requirements, read_list(value));
  if (key == "pylock") image.pylock = read_word(value);
  if (key == "indexes") append(image.indexes, read_list(value, read_url));
  if (key == "packages") read_packages(value, image.packages);
  if (key == "files") read_image_files(value, image.files);
  if (key == "writable") append(image.writable, read_list(value, read_absolute));
  if (key == "run") read_scripts(value, image.run);
  if (key == "dockerfile") read_scripts(value, image.dockerfile);
  if (key == "smoke") read_scripts(value, image.smoke);
  if (key == "install") image.install = value.boolean();
  if (key == "wheels") image.wheels = read_component_names(value, stack);
  for (const auto& name : key == "without" ? read_component_names(value, stack) : Words())
    image.without.insert(name);
  for (const auto& name : key == "with" ? read_component_names(value, stack) : Words())
    image.without.erase(name);
  if (key != "relax") return;
  for (const TomlValue& member : value.members())
    append(image.relax[python_name(member.key())], read_list(member, read_distribution));
}

void add_settings(Image& image, const TomlValue& value) {
  const std::string& key = value.key();
  if (key == "env") read_variables(value, image.env);
  if (key == "prepend") read_variables(value, image.prepend);
  if (key == "append") read_variables(value, image.append);
  if (key == "labels") read_labels(value, "", image.labels);
  if (key == "ports") append(image.ports, read_list(value, read_port));
  if (key == "user") image.user = read_account(value);
  if (key == "workdir") image.workdir = read_absolute(value);
  if (key == "entrypoint") image.entrypoint = read_arguments(value);
  if (key == "cmd") image.cmd = read_arguments(value);
}

Image laid_over(Image image, const TomlValue& table, const Words& more_keys, const Stack& stack) {
  Words keys = kImageKeys;
  append(keys, more_keys);
  table.allow(keys);
  image.name = table.key();
  image.place = table.key_place();
  // As in a Dockerfile, arguments meant for one entry point are not handed to another.
  if (table.find("entrypoint") != nullptr) image.cmd.reset();
  for (const TomlValue& value : table.members()) {
    add_content(image, value, stack);
    add_settings(image, value);
  }
  for (const TomlValue& value : table.members()) {
    if (image.wheels && value.key() != "wheels" && value.key() != "extends")
      throw value.key_error(value.key() + " conflicts with wheels, which makes no image")
          .remedy("put it in a variant of its own");
  }
  return image;
}

void check_variant_name(const TomlValue& table) {
  const std::string& name = table.key();
  const bool reserved = name == "image" || name == "wheels" || name == "scratch" || name == "context" ||
                        name.starts_with("out-") || name.starts_with("test-");
  if (reserved || name.empty() || name[0] < 'a' ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos) {
    throw table.key_error(quote(name) + " cannot name a variant")
        .remedy(reserved ? "that name is taken: choose another"
                         : "start with a letter, and use lower-case letters, digits, - and _");
  }
}

}  // namespace

std::vector<Image> read_images(const TomlValue& file, const Stack& stack) {
  std::vector<Image> images{{.name = "image", .place = {.file = stack.file, .line = 1}}};
  if (const auto* table = file.find("image")) images[0] = laid_over({}, *table, {}, stack);
  const TomlValue* variants = file.find("variants");
  if (variants == nullptr) return images;
  Words names{"image"};
  for (const TomlValue& table : variants->members()) {
    check_variant_name(table);
    const TomlValue* parent = table.find("extends");
    const auto found = std::ranges::find(names, parent == nullptr ? "image" : parent->text());
    if (found == names.end()) {
      throw parent->error("there is no variant " + quote(parent->text()) + " above this one")
          .remedy(suggest(parent->text(), names, "a variant extends one that is written before it"));
    }
    images.push_back(
        laid_over(images[found - names.begin()], table, {"extends", "install", "wheels"}, stack));
    names.push_back(table.key());
  }
  return images;
}

}  // namespace slipway::stack
