// Converts between the two forms of an entry. Only the shape is checked here: whether Slipway supports a type
// or a field is decided by the parsers of the flags of `slipway build`.

#include "bake/entry.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace slipway::bake {
namespace {

// The error does not quote the text, which may hold a token.
Entry parse_entry_fields(const std::string& text) {
  const auto malformed = [] {
    return Error(Fault::Input, "an item is not a list of KEY=VALUE fields")
        .remedy("separate the fields with commas, and put a field that has a comma in double quotes");
  };
  const std::optional<std::vector<std::string>> fields = split_csv(text);
  if (!fields) throw malformed();

  Entry entry;
  for (const std::string& field : *fields) {
    const auto [key, value] = cut(field, '=');
    if (!value) throw malformed();
    entry[lower(trim(key))] = *value;
  }
  return entry;
}

void rename_field(Entry& entry, const std::string& old_name, const std::string& new_name) {
  if (!entry.contains(old_name)) return;
  entry[new_name] = entry.at(old_name);
  entry.erase(old_name);
}

// The field that every entry of this kind must have.
std::string main_field(EntryKind kind) {
  const bool has_id = kind == EntryKind::Secret || kind == EntryKind::Ssh;
  return has_id ? "id" : "type";
}

// Chooses one spelling where several mean the same.
Entry canonical_entry(EntryKind kind, Entry entry) {
  if (kind == EntryKind::Secret) {
    rename_field(entry, "source", "src");
    const std::string type = field_of(entry, "type");
    if (type == "env" && !entry.contains("env")) rename_field(entry, "src", "env");
    if (type == "env" || type == "file") entry.erase("type");
  }
  if (kind == EntryKind::Attestation) {
    const std::optional<bool> is_disabled = parse_bool(field_of(entry, "disabled"));
    if (is_disabled == true) entry["disabled"] = "true";
    if (is_disabled == false) entry.erase("disabled");
  }

  const std::string required = main_field(kind);
  if (field_of(entry, required).empty()) {
    throw Error(Fault::Input, "an item has no " + required).remedy("add " + required + "=" + upper(required));
  }
  return entry;
}

Entry read_entry_map(EntryKind kind, const Value& map) {
  Entry entry;
  for (const Value& field : map.members()) {
    if (field.is_null()) continue;
    entry[field.key] = field.is_list() ? join(field.texts(), ",") : field.text();
  }
  return canonical_entry(kind, entry);
}

}  // namespace

std::vector<Entry> parse_entries(EntryKind kind, const std::string& text) {
  if (text.empty()) return {};

  if (kind == EntryKind::Ssh) {
    const auto [id, paths] = cut(text, '=');
    Entry entry{{"id", id}};
    if (paths && !paths->empty()) entry["paths"] = *paths;
    return {canonical_entry(kind, entry)};
  }

  if (kind == EntryKind::Cache && text.find('=') == std::string::npos) {
    std::vector<Entry> caches;
    for (const std::string& name : split(text, ',')) caches.push_back({{"type", "registry"}, {"ref", name}});
    return caches;
  }

  const bool is_lone_path = text.find(',') == std::string::npos && !text.starts_with("type=");
  if (kind == EntryKind::Output && is_lone_path) {
    return {Entry{{"type", text == "-" ? "tar" : "local"}, {"dest", text}}};
  }
  return {canonical_entry(kind, parse_entry_fields(text))};
}

std::vector<Entry> read_entries(EntryKind kind, const Value& list) {
  std::vector<Entry> entries;
  for (const Value& item : list.items()) {
    try {
      if (item.is_map()) {
        entries.push_back(read_entry_map(kind, item));
      } else if (!item.is_null()) {
        for (Entry& entry : parse_entries(kind, item.text())) entries.push_back(std::move(entry));
      }
    } catch (Error& error) {
      error.prefix(list.key);
      error.locate(item.position.place());
      throw;
    }
  }
  return entries;
}

void remove_repeated_entries(EntryKind kind, std::vector<Entry>& entries) {
  const bool compares_all_fields = kind == EntryKind::Cache || kind == EntryKind::Output;
  const std::string identity = main_field(kind);

  std::vector<Entry> kept;
  for (const Entry& entry : entries) {
    const auto earlier = std::ranges::find_if(kept, [&](const Entry& other) {
      if (compares_all_fields) return other == entry;
      return field_of(other, identity) == field_of(entry, identity);
    });
    if (earlier == kept.end()) {
      kept.push_back(entry);
    } else {
      *earlier = entry;
    }
  }
  entries = std::move(kept);
}

std::string to_flag_value(EntryKind kind, const Entry& entry) {
  if (kind == EntryKind::Ssh) {
    const std::string paths = field_of(entry, "paths");
    if (paths.empty()) return field_of(entry, "id");
    return field_of(entry, "id") + "=" + paths;
  }

  std::vector<std::string> fields;
  for (const auto& [name, value] : entry) {
    std::string field = name + "=" + value;
    if (field.find_first_of(",\"\n") != std::string::npos) field = csv_field(field);

    const bool comes_first = name == main_field(kind);
    fields.insert(comes_first ? fields.begin() : fields.end(), field);
  }
  return join(fields, ",");
}

std::string field_of(const Entry& entry, const std::string& name) {
  const auto field = entry.find(name);
  return field == entry.end() ? "" : field->second;
}

}  // namespace slipway::bake
