// Merges two TOML tables, with the special cases that the keys of a stack need.

#include "stack/read/overlay.hpp"

#include "stack/read/component_keys.hpp"
#include "stack/read/read_source.hpp"

namespace slipway::stack {
namespace {

// Returns `overlay` itself unless both values are tables. `base` may be null.
TomlValue merged_value(const TomlValue* base, const TomlValue& overlay) {
  if (base == nullptr || !base->is_table() || !overlay.is_table()) return overlay;
  TomlValue merged = *base;
  for (const TomlValue& member : overlay.members())
    merged.set(merged_value(base->find(member.key()), member));
  return merged;
}

// Such as "git" or "wheel". Empty if the table leaves the source to the recipe.
std::string source_key_of(const TomlValue& component) {
  for (const std::string& key : source_kind_keys()) {
    if (component.find(key) != nullptr) return key;
  }
  return component.find("ref") != nullptr ? "git" : "";
}

TomlValue without_replaced_source(TomlValue component, const TomlValue& overlay) {
  const std::string new_kind = source_key_of(overlay);
  if (new_kind.empty()) return component;
  component.erase("sha256");
  if (new_kind == source_key_of(component)) return component;

  Strings obsolete_keys = source_kind_keys();
  append(obsolete_keys, {"ref", "submodules", "sparse", "lfs", "index", "apt_patches", "apt_archives"});
  if (new_kind == "wheel" || new_kind == "preinstalled") append(obsolete_keys, source_build_keys());
  for (const std::string& key : obsolete_keys) component.erase(key);
  return component;
}

// For [components] and [variants]. `base` may be null.
TomlValue merged_list_of_tables(const TomlValue* base, const TomlValue& overlay) {
  if (!overlay.is_table() || (base != nullptr && !base->is_table())) return overlay;

  TomlValue merged = base != nullptr ? *base : overlay;
  for (const TomlValue& entry : overlay.members()) {
    const TomlValue* old_entry = base != nullptr ? base->find(entry.key()) : nullptr;
    // A table that only adjusts the entry does not bring a removed entry back.
    const bool only_adjusts = entry.is_table() && !entry.members().empty() && source_key_of(entry).empty();
    if (old_entry != nullptr && is_removal(*old_entry) && only_adjusts) continue;

    if (is_removal(entry)) {
      merged.set(entry);
    } else if (overlay.key() == "components" && old_entry != nullptr && old_entry->is_table() &&
               entry.is_table()) {
      const TomlValue kept = without_replaced_source(*old_entry, entry);
      merged.set(merged_value(&kept, entry));
    } else {
      merged.set(merged_value(old_entry, entry));
    }
  }
  return merged;
}

bool changes_vendor(const TomlValue* toolkit, const TomlValue& overlay) {
  if (toolkit == nullptr || !toolkit->is_table() || !overlay.is_table()) return false;
  const auto changes = [&](const char* from, const char* to) {
    return toolkit->find(from) != nullptr && overlay.find(to) != nullptr;
  };
  return changes("cuda", "rocm") || changes("rocm", "cuda");
}

}  // namespace

bool is_removal(const TomlValue& entry) { return entry.is_boolean() && !entry.boolean(); }

TomlValue without_removed_entries(TomlValue stack) {
  for (const char* key : kListsOfTables) {
    const TomlValue* list = stack.find(key);
    if (list == nullptr || !list->is_table()) continue;
    TomlValue remaining = *list;
    for (const TomlValue& entry : list->members()) {
      if (is_removal(entry)) remaining.erase(entry.key());
    }
    stack.set(remaining);
  }
  return stack;
}

TomlValue lay_over_stack(TomlValue stack, const TomlValue& overlay) {
  for (const TomlValue& member : overlay.members()) {
    const std::string& key = member.key();
    const TomlValue* old_member = stack.find(key);
    if (key == "components" || key == "variants") {
      stack.set(merged_list_of_tables(old_member, member));
    } else if (key == "toolkit" && changes_vendor(old_member, member)) {
      stack.set(member);
    } else {
      stack.set(merged_value(old_member, member));
    }
  }
  return stack;
}

}  // namespace slipway::stack
