// Rewrites the short spellings of a Compose file, and merges files by the rules of the Compose specification.

#include "bake/compose/long_form.hpp"

#include <set>

#include "bake/paths.hpp"
#include "base/environment.hpp"
#include "base/text.hpp"

namespace slipway::bake {
namespace {

// Returns nullptr if the member is absent or null, or is to be removed by !reset.
Value* setting_of(Value& map, std::string_view key) {
  Value* member = map.member(key);
  if (!member || member->is_null() || member->tag == "!reset") return nullptr;
  return member;
}

void keep_members(Value& map, const std::set<std::string>& keys) {
  if (map.is_map())
    std::erase_if(map.children, [&](const Value& member) { return !keys.contains(member.key); });
}

// Turns the scalar X into {key: X}.
void wrap_scalar_in_map(Value& value, const std::string& key) {
  if (value.is_map()) return;
  Value member = value.with_text(value.text());
  member.key = key;
  value.set(std::move(member));
}

void assignments_to_map(Value& value) {
  if (!value.is_list()) return;

  Value map{.type = Value::Type::Map, .key = value.key, .tag = value.tag, .position = value.position};
  for (const Value& item : value.children) {
    const auto [name, text] = cut(item.text(), '=');
    Value member = item.with_text(text.value_or(""));
    member.key = name;
    if (!text) member.type = Value::Type::Null;
    map.set(std::move(member));
  }
  value = std::move(map);
}

void hosts_to_list(Value& value) {
  if (!value.is_map()) return;

  std::vector<Value> items;
  for (const Value& host : value.children) {
    const std::vector<std::string> addresses = host.is_list() ? host.texts() : std::vector{host.text()};
    for (const std::string& address : addresses) items.push_back(host.with_text(host.key + "=" + address));
  }
  value.type = Value::Type::List;
  value.children = std::move(items);
}

void resolve_path_value(Value* value, const fs::path& directory) {
  if (!value || value->is_null()) return;

  std::string path = value->text();
  const bool starts_at_home = path == "~" || path.starts_with("~/");
  if (starts_at_home) path.replace(0, 1, environment_variable("HOME").value_or("~"));
  *value = value->with_text(resolve_path(directory, path));
}

void build_to_long_form(Value& build, const fs::path& directory) {
  wrap_scalar_in_map(build, "context");
  resolve_path_value(setting_of(build, "context"), directory);

  for (const char* key : {"args", "labels"}) {
    if (Value* setting = setting_of(build, key)) assignments_to_map(*setting);
  }
  for (const char* key : {"additional_contexts", "ssh"}) {
    Value* setting = setting_of(build, key);
    if (!setting) continue;
    assignments_to_map(*setting);
    for (Value& path : setting->children) {
      if (path.tag != "!reset") resolve_path_value(&path, directory);
    }
  }
  if (Value* hosts = setting_of(build, "extra_hosts")) hosts_to_list(*hosts);
}

void env_files_to_long_form(Value& files, const fs::path& directory) {
  if (!files.is_list()) {
    files.children = {Value(files)};
    files.type = Value::Type::List;
  }
  for (Value& file : files.children) {
    wrap_scalar_in_map(file, "path");
    resolve_path_value(setting_of(file, "path"), directory);
  }
}

}  // namespace

void keep_build_settings(Value& document) {
  keep_members(document, {"include", "name", "secrets", "services"});
  if (Value* services = setting_of(document, "services")) {
    for (Value& service : services->children) {
      keep_members(service, {"build", "env_file", "environment", "extends", "image"});
    }
  }
}

void to_long_form(Value& document, const fs::path& directory) {
  if (Value* secrets = setting_of(document, "secrets")) {
    for (Value& secret : secrets->children) resolve_path_value(setting_of(secret, "file"), directory);
  }

  Value* services = setting_of(document, "services");
  if (!services) return;
  for (Value& service : services->children) {
    if (Value* build = setting_of(service, "build")) build_to_long_form(*build, directory);
    if (Value* variables = setting_of(service, "environment")) assignments_to_map(*variables);
    if (Value* files = setting_of(service, "env_file")) env_files_to_long_form(*files, directory);
    if (Value* extends = setting_of(service, "extends")) {
      wrap_scalar_in_map(*extends, "service");
      resolve_path_value(setting_of(*extends, "file"), directory);
    }
  }
}

void merge_compose_values(Value& base, const Value& upper) {
  const bool is_replaced = upper.tag == "!override" || base.type != upper.type;
  if (upper.is_null() && (base.is_map() || base.is_list())) return;

  if (upper.is_list() && !is_replaced) {
    base.children.insert(base.children.end(), upper.children.begin(), upper.children.end());
    return;
  }
  if (!upper.is_map()) {
    base = upper;
    return;
  }

  if (is_replaced)
    base = {.type = Value::Type::Map, .key = upper.key, .tag = upper.tag, .position = upper.position};
  for (const Value& member : upper.children) {
    if (member.tag == "!reset") {
      std::erase_if(base.children, [&](const Value& other) { return other.key == member.key; });
      continue;
    }
    if (!base.member(member.key)) base.set({.key = member.key});
    merge_compose_values(*base.member(member.key), member);
  }
}

}  // namespace slipway::bake
