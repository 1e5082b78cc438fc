// Reads and writes the top of a lock file, and groups the entries that the file's parts have in common.

#include "stack/lock/lock_file.hpp"

#include "base/text.hpp"
#include "stack/lock/lock_entries.hpp"
#include "stack/lock/toml_text.hpp"
#include "stack/read/values.hpp"

namespace slipway::stack {
namespace {

constexpr int kSchemaWithParts = 2;

constexpr const char* kPlatformOfSchema1 = "linux/amd64";

// Slipway 0.1.0 wrote schema 1 on every platform, so a lock with that release's kit is taken to fit the host.
LockPartName only_part_of_schema_1(const std::string& kit) {
  constexpr std::string_view kKitOfFirstRelease = "a9c9bc21a2681c0e";
  if (kit == kKitOfFirstRelease) return {.platform = image::Platform::host().str()};
  return {.platform = kPlatformOfSchema1};
}

LockPartName read_part_name(const TomlValue& value) {
  const auto [platform, combination] = cut(value.text(), ' ');
  image::Platform::parse(platform);
  return {.platform = platform, .combination = combination.value_or("")};
}

const std::vector<TomlValue>& part_names_in(const TomlValue& table) {
  const TomlValue* names = table.find("parts");
  if (names == nullptr) throw table.error("this table names no parts");
  return names->items();
}

void read_groups(const TomlValue& document, LockFile& file) {
  document.allow({"schema", "kit", "recorded_only", "parts", "groups"});
  for (const TomlValue& name : part_names_in(document)) file.parts[read_part_name(name)] = Lock();

  const TomlValue* groups = document.find("groups");
  if (groups == nullptr) return;
  for (const TomlValue& group : groups->items()) {
    const Lock entries = read_lock_entries(group, {"parts"});
    for (const TomlValue& name : part_names_in(group)) {
      const auto part = file.parts.find(read_part_name(name));
      if (part == file.parts.end()) throw name.error("the lock has no such part");
      part->second.add_missing_entries(entries);
      part->second.bases.insert(entries.bases.begin(), entries.bases.end());
      part->second.recipes.insert(entries.recipes.begin(), entries.recipes.end());
    }
  }
}

LockFile read_lock_document(const TomlValue& document) {
  LockFile file;
  const TomlValue* schema = document.find("schema");
  const bool has_parts = schema != nullptr && schema->integer() == kSchemaWithParts;
  if (!has_parts) document.expect_schema(1);

  const TomlValue* kit = document.find("kit");
  if (kit == nullptr) throw Error(Fault::Input, "this file is not a Slipway lock");
  file.kit = kit->text();

  if (has_parts) {
    read_groups(document, file);
  } else {
    file.parts[only_part_of_schema_1(file.kit)] =
        read_lock_entries(document, {"schema", "kit", "recorded_only"});
  }
  for (auto& [name, part] : file.parts) part.kit = file.kit;
  return file;
}

std::string format_lock_preamble(int schema, const std::string& kit) {
  // This list tells people which versions a lock does not fix. Slipway never reads the list.
  const Strings recorded_only{"system packages", "a bootstrapped base", "local sources",
                              "what a build downloads itself"};

  std::string text = "# Written by slipway lock. Keep it in version control, and do not edit it.\n";
  text += "schema = " + std::to_string(schema) + "\n";
  text += "kit = " + toml_string(kit) + "\n";
  text += "recorded_only = " + toml_list(recorded_only) + "\n";
  return text;
}

std::string format_part_names(const Strings& names) {
  std::string text = "parts = [\n";
  for (const std::string& name : names) text += "  " + toml_string(name) + ",\n";
  return text + "]\n";
}

// By the names of the parts that have the entries.
using EntryGroups = std::map<Strings, Lock>;

// `section` is a member such as &Lock::python.
template <class Section>
void group_section(const LockFile& file, Section Lock::*section, EntryGroups& groups) {
  struct SharedEntry {
    Lock alone;  // holds only this entry
    Strings parts;
  };
  std::map<std::string, SharedEntry> entries_by_text;
  for (const auto& [part_name, part] : file.parts) {
    for (const auto& entry : part.*section) {
      Lock alone;
      (alone.*section).insert(entry);
      SharedEntry& shared = entries_by_text[format_lock_entries(alone)];
      shared.alone = std::move(alone);
      shared.parts.push_back(part_name.str());
    }
  }
  for (auto& [text, shared] : entries_by_text) (groups[shared.parts].*section).merge(shared.alone.*section);
}

}  // namespace

std::string LockPartName::str() const {
  return combination.empty() ? platform : platform + " " + combination;
}

LockFile LockFile::read(const fs::path& file) {
  try {
    return read_lock_document(TomlValue::read(file));
  } catch (Error& error) {
    if (error.fault() != Fault::Input || error.kind() == ErrorKind::NewerFormat) throw;

    // The readers' own remedies say how to edit a value, but a lock is not meant to be edited.
    error.locate({.file = file});
    throw Error(error).remedy(
        "the lock is damaged: restore it from version control, or remove it and lock again");
  }
}

std::string LockFile::text() const {
  if (parts.size() == 1 && parts.contains({.platform = kPlatformOfSchema1}) &&
      parts.contains(only_part_of_schema_1(kit))) {
    return format_lock_preamble(1, kit) + format_lock_entries(parts.begin()->second);
  }

  EntryGroups groups;
  group_section(*this, &Lock::bases, groups);
  group_section(*this, &Lock::downloads, groups);
  group_section(*this, &Lock::components, groups);
  group_section(*this, &Lock::python, groups);
  group_section(*this, &Lock::conda, groups);
  group_section(*this, &Lock::recipes, groups);

  Strings names;
  for (const auto& [name, part] : parts) names.push_back(name.str());
  std::string text = format_lock_preamble(kSchemaWithParts, kit) + format_part_names(names);
  for (const auto& [group_names, entries] : groups) {
    text += "\n[[groups]]\n" + format_part_names(group_names) + format_lock_entries(entries, "groups.");
  }
  return text;
}

}  // namespace slipway::stack
