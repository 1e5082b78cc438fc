// Reads and writes the entries of a lock file, which record the exact versions and hashes of an image's
// inputs. A component is a project that is built from source, and a recipe holds a project's default
// settings.
//
//   [bases."NAME"]        a LockedBase
//   [downloads]           "URL" = "SHA-256"
//   [components."NAME"]   a LockedComponent
//   [python."NAME"]       an Environment, with one line for each package
//   [conda."NAME"]        an Environment
//   [recipes."NAME"]      "FILE" = """TEXT"""
//
// Users keep the file in version control, so every release must write the same text for the same lock.

#include "stack/lock/lock_entries.hpp"

#include <concepts>
#include <type_traits>

#include "base/text.hpp"
#include "stack/lock/toml_text.hpp"
#include "stack/read/values.hpp"

namespace slipway::stack {
namespace {

template <class Entry, class Type>
concept MaybeConst = std::same_as<std::remove_const_t<Entry>, Type>;

// Each visit_fields() lists the keys of one kind of entry, in the order of the file.
// `visit` is a FieldWriter or a FieldReader, so the two directions cannot disagree.

void visit_fields(MaybeConst<PinnedPackage> auto& pin, auto& visit) {
  visit("name", pin.name);
  visit("version", pin.version);
  visit("build", pin.build);
  visit("url", pin.url);
  visit("commit", pin.commit);
  visit("folder", pin.directory);
  visit("source", pin.source);
  visit("sha256", pin.hashes);
}

void visit_fields(MaybeConst<LockedBase> auto& base, auto& visit) {
  visit("digest", base.digest);
  visit("user", base.user);
  visit("cuda", base.cuda);
  visit("rocm", base.rocm);
  visit("glibc", base.glibc);
  visit("lacks_nvcc", base.lacks_nvcc);
}

void visit_fields(MaybeConst<LockedComponent> auto& component, auto& visit) {
  visit("source", component.source);
  visit("commit", component.commit);
  visit("tag", component.tag);
  visit("version", component.version);
  visit("sha256", component.sha256);
  visit("patches", component.patches);
  visit("inputs", component.inputs);
  visit("kind", component.project.kind);
  visit("name", component.project.name);
  visit("pure", component.project.pure);
  visit("build_requires", component.project.build_requires);
  visit("run_requires", component.project.run_requires);
  visit("late_requires", component.late_requires);
  visit("back_end_requires", component.back_end_requires);

  visit("surveyed", component.survey.is_done);
  visit("uses_cuda", component.survey.uses_cuda);
  visit("cuda_libraries", component.survey.cuda_libraries);
  visit("imports", component.survey.imports);

  visit("uv_inputs", component.uv.inputs);
  visit("uv_virtual", component.uv.is_virtual);
  visit("uv_pins", component.uv.pins);
  visit("uv_indexes", component.uv.indexes);
  visit("uv_overridden", component.uv.overridden);
  visit("uv_omitted", component.uv.omitted);
  visit("uv_members", component.uv.members);
  visit("uv_build_requires", component.uv.build_requires);
  visit("uv_build_env", component.uv.build_env);
}

// Collects "key = value" for each field that is not empty or false.
struct FieldWriter {
  void operator()(const std::string& key, const std::string& text) {
    if (!text.empty()) assignments.push_back(key + " = " + toml_string(text));
  }
  void operator()(const std::string& key, bool flag) {
    if (flag) assignments.push_back(key + " = true");
  }
  void operator()(const std::string& key, const Strings& list) {
    if (!list.empty()) assignments.push_back(key + " = " + toml_list(list));
  }
  void operator()(const std::string& key, const Variables& table) {
    for (const auto& [name, text] : table) (*this)(key + "." + toml_string(name), text);
  }

  Strings assignments;
};

// Sets each field whose key is in `table`.
struct FieldReader {
  template <class Field>
  void operator()(const std::string& key, Field& field) {
    known_keys.push_back(key);
    if (const TomlValue* value = table.find(key)) read(*value, field);
  }

  static void read(const TomlValue& value, std::string& field) { field = read_line(value); }
  static void read(const TomlValue& value, bool& field) { field = value.boolean(); }
  static void read(const TomlValue& value, Strings& field) { field = read_list(value); }
  static void read(const TomlValue& value, Variables& field) {
    for (const TomlValue& member : value.members()) field[member.key()] = read_line(member);
  }

  const TomlValue& table;
  Strings known_keys;
};

template <class Entry>
Entry read_lock_entry(const TomlValue& table) {
  Entry entry;
  FieldReader reader{.table = table};
  visit_fields(entry, reader);
  table.allow(reader.known_keys);
  return entry;
}

Environment read_environment(const TomlValue& table) {
  table.allow({"inputs", "files", "unparsed_inputs", "wanted_of_base", "in_base", "packages"});

  Environment environment;
  if (const TomlValue* digest = table.find("inputs")) environment.inputs = digest->text();
  if (const TomlValue* paths = table.find("files")) environment.files = read_list(*paths);
  if (const TomlValue* digest = table.find("unparsed_inputs")) environment.unparsed_inputs = digest->text();
  if (const TomlValue* names = table.find("wanted_of_base")) environment.wanted_of_base = read_list(*names);

  if (const TomlValue* pins = table.find("packages")) {
    for (const TomlValue& pin : pins->items()) {
      environment.pins.push_back(read_lock_entry<PinnedPackage>(pin));
    }
  }
  if (const TomlValue* base_versions = table.find("in_base")) {
    for (const TomlValue& version : base_versions->members()) {
      environment.pins.push_back({.name = version.key(), .version = read_line(version), .in_base = true});
    }
  }
  return environment;
}

Files read_recipe_files(const TomlValue& table) {
  Files files;
  for (const TomlValue& file : table.members()) files[file.key()] = read_script(file);
  return files;
}

// Reads a top-level table such as [components]. The table may be absent.
template <class Entry>
std::map<std::string, Entry> read_lock_section(const TomlValue& document, const char* key,
                                               Entry (*read_entry)(const TomlValue&)) {
  std::map<std::string, Entry> entries;
  if (const TomlValue* section = document.find(key)) {
    for (const TomlValue& entry : section->members()) entries[entry.key()] = read_entry(entry);
  }
  return entries;
}

template <class Entry>
std::string format_lock_entry(const Entry& entry, const char* separator) {
  FieldWriter writer;
  visit_fields(entry, writer);
  return join(writer.assignments, separator);
}

std::string format_entry_heading(const std::string& section, const std::string& name) {
  return "\n[" + section + "." + toml_string(name) + "]\n";
}

std::string format_environment(const Environment& environment) {
  std::string text = "inputs = " + toml_string(environment.inputs) + "\n";
  if (!environment.files.empty()) {
    text += "files = " + toml_list(environment.files) + "\n";
    text += "unparsed_inputs = " + toml_string(environment.unparsed_inputs) + "\n";
  }
  if (!environment.wanted_of_base.empty()) {
    text += "wanted_of_base = " + toml_list(environment.wanted_of_base) + "\n";
  }

  text += "packages = [\n";
  for (const PinnedPackage& pin : environment.pins) {
    if (!pin.in_base) text += "  { " + format_lock_entry(pin, ", ") + " },\n";
  }
  text += "]\n";

  for (const PinnedPackage& pin : environment.pins) {
    if (pin.in_base) text += "in_base." + toml_string(pin.name) + " = " + toml_string(pin.version) + "\n";
  }
  return text;
}

}  // namespace

Lock read_lock_entries(const TomlValue& document, Strings other_keys) {
  append(other_keys, {"bases", "downloads", "components", "python", "conda", "recipes"});
  document.allow(other_keys);

  Lock lock;
  lock.bases = read_lock_section(document, "bases", read_lock_entry<LockedBase>);
  lock.downloads = read_lock_section(document, "downloads", read_line);
  lock.components = read_lock_section(document, "components", read_lock_entry<LockedComponent>);
  lock.python = read_lock_section(document, "python", read_environment);
  lock.conda = read_lock_section(document, "conda", read_environment);
  lock.recipes = read_lock_section(document, "recipes", read_recipe_files);
  return lock;
}

std::string format_lock_entries(const Lock& lock, const std::string& prefix) {
  std::string text;
  for (const auto& [name, base] : lock.bases) {
    text += format_entry_heading(prefix + "bases", name) + format_lock_entry(base, "\n") + "\n";
  }

  if (!lock.downloads.empty()) text += "\n[" + prefix + "downloads]\n";
  for (const auto& [url, sha256] : lock.downloads)
    text += toml_string(url) + " = " + toml_string(sha256) + "\n";

  for (const auto& [name, component] : lock.components) {
    text += format_entry_heading(prefix + "components", name) + format_lock_entry(component, "\n") + "\n";
  }
  for (const auto& [name, environment] : lock.python) {
    text += format_entry_heading(prefix + "python", name) + format_environment(environment);
  }
  for (const auto& [name, environment] : lock.conda) {
    text += format_entry_heading(prefix + "conda", name) + format_environment(environment);
  }

  for (const auto& [name, files] : lock.recipes) {
    text += format_entry_heading(prefix + "recipes", name);
    for (const auto& [path, content] : files) {
      text += toml_string(path) + " = " + toml_multiline_string(content) + "\n";
    }
  }
  return text;
}

}  // namespace slipway::stack
