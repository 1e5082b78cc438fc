#include "stack/lock/lock.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "stack/read/values.hpp"

namespace slipway::stack {
namespace {

// Each entry's members are listed once, for both directions.
void members_of(auto& pin,
                auto& visit) requires std::same_as<std::remove_cvref_t<decltype(pin)>, PinnedPackage> {
  visit("name", pin.name), visit("version", pin.version), visit("build", pin.build), visit("url", pin.url);
  visit("commit", pin.commit), visit("folder", pin.directory), visit("source", pin.source);
  visit("sha256", pin.hashes);
}

void members_of(auto& base,
                auto& visit) requires std::same_as<std::remove_cvref_t<decltype(base)>, LockedBase> {
  visit("digest", base.digest), visit("user", base.user), visit("cuda", base.cuda), visit("rocm", base.rocm);
  visit("glibc", base.glibc);
}

void members_of(auto& one,
                auto& visit) requires std::same_as<std::remove_cvref_t<decltype(one)>, LockedComponent> {
  visit("source", one.source), visit("commit", one.commit), visit("tag", one.tag),
      visit("version", one.version);
  visit("sha256", one.sha256), visit("patches", one.patches), visit("inputs", one.inputs);
  visit("kind", one.project.kind), visit("name", one.project.name), visit("pure", one.project.pure);
  visit("build_requires", one.project.build_requires), visit("run_requires", one.project.run_requires);
  visit("late_requires", one.late_requires);
}

// "key = value" for each member that is not empty.
struct MemberWriter {
  void operator()(const std::string& key, const std::string& value) {
    add(key, value.empty(), toml_string(value));
  }
  void operator()(const std::string& key, bool value) { add(key, !value, "true"); }
  void operator()(const std::string& key, const Words& value) { add(key, value.empty(), toml_list(value)); }
  void operator()(const std::string& key, const Variables& values) {
    for (const auto& [name, value] : values) (*this)(key + "." + toml_string(name), value);
  }
  void add(const std::string& key, bool empty, const std::string& value) {
    if (!empty) lines.push_back(key + " = " + value);
  }
  Words lines;
};

struct MemberReader {
  template <class Value>
  void operator()(const std::string& key, Value& value) {
    known.push_back(key);
    if (const TomlValue* found = table.find(key)) read(*found, value);
  }
  static void read(const TomlValue& from, std::string& to) { to = read_line(from); }
  static void read(const TomlValue& from, bool& to) { to = from.boolean(); }
  static void read(const TomlValue& from, Words& to) { to = read_list(from); }
  static void read(const TomlValue& from, Variables& to) {
    for (const TomlValue& member : from.members()) to[member.key()] = read_line(member);
  }
  const TomlValue& table;
  Words known;
};

template <class Entry>
std::string written_entry(const Entry& entry, const char* separator) {
  MemberWriter writer;
  members_of(entry, writer);
  return join(writer.lines, separator);
}

template <class Entry>
Entry read_entry(const TomlValue& table) {
  Entry entry;
  MemberReader reader{table, {}};
  members_of(entry, reader);
  table.allow(reader.known);
  return entry;
}

Environment read_environment(const TomlValue& table) {
  table.allow({"inputs", "files", "unparsed_inputs", "wanted_of_base", "in_base", "packages"});
  Environment environment;
  if (const auto* inputs = table.find("inputs")) environment.inputs = inputs->text();
  if (const auto* files = table.find("files")) environment.files = read_list(*files);
  if (const auto* inputs = table.find("unparsed_inputs")) environment.unparsed_inputs = inputs->text();
  if (const auto* names = table.find("wanted_of_base")) environment.wanted_of_base = read_list(*names);
  if (const auto* pins = table.find("packages")) {
    for (const TomlValue& pin : pins->items()) environment.pins.push_back(read_entry<PinnedPackage>(pin));
  }
  if (const auto* kept = table.find("in_base")) {
    for (const TomlValue& version : kept->members())
      environment.pins.push_back({.name = version.key(), .version = read_line(version), .in_base = true});
  }
  return environment;
}

Lock read_lock(const TomlValue& top) {
  top.allow(
      {"schema", "kit", "recorded_only", "bases", "downloads", "components", "python", "conda", "recipes"});
  if (top.find("kit") == nullptr) throw Error(Fault::Input, "this is not a lock of Slipway");
  Lock lock{.kit = top.find("kit")->text()};
  for (const TomlValue& section : top.members()) {
    const std::string& key = section.key();
    if (key == "schema" || key == "kit" || key == "recorded_only") continue;
    for (const TomlValue& entry : section.members()) {
      if (key == "bases") lock.bases[entry.key()] = read_entry<LockedBase>(entry);
      if (key == "downloads") lock.downloads[entry.key()] = read_line(entry);
      if (key == "components") lock.components[entry.key()] = read_entry<LockedComponent>(entry);
      if (key == "python") lock.python[entry.key()] = read_environment(entry);
      if (key == "conda") lock.conda[entry.key()] = read_environment(entry);
      if (key != "recipes") continue;
      for (const TomlValue& file : entry.members()) lock.recipes[entry.key()][file.key()] = read_script(file);
    }
  }
  return lock;
}

std::string escaped_for_toml(std::string_view text, bool keep_lines) {
  std::string out;
  for (const char c : text) {
    if (c == '"' || c == '\\') out += '\\';
    const bool is_control = (static_cast<unsigned char>(c) < ' ' || c == 0x7f) && !(keep_lines && c == '\n');
    out += is_control ? fmt::format("\\u{:04X}", c) : std::string(1, c);
  }
  return out;
}

// All that a lock pins, as values by subject.
Variables pinned_values(const Lock& lock) {
  Variables values;
  for (const auto& [name, base] : lock.bases) values["the base " + name] = base.digest;
  for (const auto& [url, hash] : lock.downloads) values[url] = hash;
  for (const auto& [name, component] : lock.components) {
    values["the component " + name] = component.shown();
    for (const auto& [patch, hash] : component.patches) values["the patch " + patch] = hash;
  }
  for (const auto* environments : {&lock.python, &lock.conda}) {
    for (const auto& [name, environment] : *environments) {
      for (const PinnedPackage& pin : environment.pins)
        values[fmt::format("{} ({}{})", pin.name, environments == &lock.conda ? "conda, " : "", name)] =
            pin.shown();
    }
  }
  for (const auto& [name, files] : lock.recipes) {
    KeyHasher hash("recipe");
    for (const auto& [file, text] : files) hash.add(file, text);
    values["the recipe " + name] = hash.finish().hex().substr(0, 12);
  }
  values["Slipway's build scripts"] = lock.kit;
  return values;
}

}  // namespace

std::string toml_string(std::string_view text) { return '"' + escaped_for_toml(text, false) + '"'; }

std::string toml_list(const Words& words) {
  Words items;
  for (const std::string& word : words) items.push_back(toml_string(word));
  return "[" + join(items, ", ") + "]";
}

std::string PinnedPackage::requirement() const {
  if (!commit.empty())
    return fmt::format("{} @ git+{}@{}{}", name, url, commit,
                       directory.empty() ? "" : "#subdirectory=" + directory);
  std::string text = url.empty() ? name + "==" + version : name + " @ " + url;
  for (const std::string& hash : hashes) text += " --hash=sha256:" + hash;
  return text;
}

std::string PinnedPackage::shown() const {
  if (!commit.empty()) return commit;
  return version.empty() ? join(hashes, " ") : version;
}

const PinnedPackage* Environment::find(const std::string& name) const {
  const auto found = std::ranges::find(pins, name, &PinnedPackage::name);
  return found == pins.end() ? nullptr : &*found;
}

std::vector<PinnedPackage> Environment::without_wheels() const {
  std::vector<PinnedPackage> some = pins;
  std::erase_if(some, [](const PinnedPackage& pin) { return !pin.source; });
  return some;
}

std::string source_of(const Component& component) {
  return component.source.str() +
         (component.source.kind == Source::Kind::Sdist ? " of " + component.distribution() : "");
}

std::string LockedComponent::shown() const {
  return !commit.empty() ? commit : !version.empty() ? version : !sha256.empty() ? sha256 : source;
}

Lock Lock::read(const fs::path& file) {
  try {
    const TomlValue top = TomlValue::read(file);
    top.expect_schema(1);
    return read_lock(top);
  } catch (Error& error) {
    if (error.fault() != Fault::Input || error.kind() == ErrorKind::NewerFormat) throw;
    error.locate({.file = file});
    throw Error(error).remedy(
        "the lock is damaged: restore it from version control, or remove it and lock again");
  }
}

std::string Lock::text() const {
  std::string out =
      "# Written by slipway lock. Keep it in version control, and do not edit it.\nschema = 1\n";
  out += "kit = " + toml_string(kit) + "\n";
  out += "recorded_only = " +
         toml_list(
             {"system packages", "a bootstrapped base", "local sources", "what a build downloads itself"}) +
         "\n";
  const auto heading = [&](const char* section, const std::string& name) {
    out += fmt::format("\n[{}.{}]\n", section, toml_string(name));
  };
  for (const auto& [name, base] : bases) heading("bases", name), out += written_entry(base, "\n") + "\n";
  if (!downloads.empty()) out += "\n[downloads]\n";
  for (const auto& [url, hash] : downloads) out += toml_string(url) + " = " + toml_string(hash) + "\n";
  for (const auto& [name, one] : components)
    heading("components", name), out += written_entry(one, "\n") + "\n";
  for (const auto* environments : {&python, &conda}) {
    for (const auto& [name, environment] : *environments) {
      heading(environments == &python ? "python" : "conda", name);
      out += "inputs = " + toml_string(environment.inputs) + "\n";
      if (!environment.files.empty()) {
        out += "files = " + toml_list(environment.files) + "\n";
        out += "unparsed_inputs = " + toml_string(environment.unparsed_inputs) + "\n";
      }
      if (!environment.wanted_of_base.empty())
        out += "wanted_of_base = " + toml_list(environment.wanted_of_base) + "\n";
      out += "packages = [\n";
      std::string kept;
      for (const PinnedPackage& pin : environment.pins) {
        if (pin.in_base) {
          kept += "in_base." + toml_string(pin.name) + " = " + toml_string(pin.version) + "\n";
        } else {
          out += "  { " + written_entry(pin, ", ") + " },\n";
        }
      }
      out += "]\n" + kept;
    }
  }
  for (const auto& [name, files] : recipes) {
    heading("recipes", name);
    for (const auto& [file, content] : files)
      out += toml_string(file) + " = \"\"\"\n" + escaped_for_toml(content, true) + "\"\"\"\n";
  }
  return out;
}

void Lock::fill_from(const Lock& other) {
  downloads.insert(other.downloads.begin(), other.downloads.end());
  components.insert(other.components.begin(), other.components.end());
  python.insert(other.python.begin(), other.python.end());
  conda.insert(other.conda.begin(), other.conda.end());
}

Words describe_changes(const Lock& before, const Lock& after) {
  Variables old = pinned_values(before);
  Words lines;
  for (const auto& [subject, value] : pinned_values(after)) {
    const auto was = old.extract(subject);
    if (was.empty()) lines.push_back(fmt::format("added {}: {}", subject, value));
    if (!was.empty() && was.mapped() != value)
      lines.push_back(fmt::format("moved {}: {} -> {}", subject, was.mapped(), value));
  }
  for (const auto& [subject, value] : old) lines.push_back(fmt::format("removed {}: {}", subject, value));
  return lines;
}

}  // namespace slipway::stack
