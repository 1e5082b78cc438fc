// Parses and applies --set. The flags --push and --load arrive here as the keys "push" and "load".

#include "bake/overrides.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "base/flag_fields.hpp"
#include "base/text.hpp"

namespace slipway::bake {
namespace {

// The keys that --set spells differently from a bake file.
const std::map<std::string, std::string> kOverrideSpellings{{"platform", "platforms"}, {"secrets", "secret"}};

// The lists to which even "=" adds.
const std::set<std::string> kAlwaysAppendedLists{"annotations", "attest", "entitlements"};

// Checks the key and the value, so that a mistake is reported even if no selected target matches.
void check_override(const Override& change) {
  const Attribute* attribute = find_attribute(change.attribute);
  const bool is_output_switch = change.attribute == "push" || change.attribute == "load";
  if (!attribute && !is_output_switch) {
    throw Error(Fault::Input, "a target has no attribute " + quote(change.attribute))
        .remedy(
            suggest(change.attribute, attribute_names(), "choose one of " + join(attribute_names(), ", ")));
  }

  const Target sample;
  const bool is_map = attribute && attribute->in<Target::Map>(sample);
  if (is_map == change.map_key.empty()) {
    throw Error(Fault::Input, "the key has the wrong form")
        .remedy("write PATTERN." + change.attribute + (is_map ? ".NAME=VALUE" : "=VALUE"));
  }

  const bool is_switch = is_output_switch || attribute->in<Target::Switch>(sample);
  if (is_switch && !parse_bool(change.value)) {
    throw Error(Fault::Input, quote(change.value) + " is not a boolean").remedy("write true or false");
  }
  if (attribute && attribute->in<Target::Entries>(sample)) parse_entries(attribute->entry_kind, change.value);
}

std::optional<Override> parse_override(const std::string& text, const Environment& environment) {
  auto [path, value] = cut(text, '=');
  const bool appends = path.ends_with('+');
  if (appends) path.pop_back();

  const auto [pattern, key] = cut(path, '.');
  auto [attribute, map_key] = cut(key.value_or(""), '.');
  if (kOverrideSpellings.contains(attribute)) attribute = kOverrideSpellings.at(attribute);

  if (!value && attribute == "args" && map_key) {
    if (!environment.contains(*map_key)) return std::nullopt;
    value = environment.at(*map_key);
  }
  if (!key || !value) throw malformed_flag("--set", text, "PATTERN.KEY=VALUE");

  Override change{.flag_value = text,
                  .pattern = pattern,
                  .attribute = attribute,
                  .map_key = map_key.value_or(""),
                  .value = *value,
                  .appends = appends};
  try {
    check_override(change);
  } catch (Error& error) {
    error.prefix("--set " + quote(path));
    throw;
  }
  return change;
}

// `changes` are the overrides of this attribute, in the order of the command line.
void override_attribute(const Attribute& attribute, const std::vector<Override>& changes, Target& target) {
  const Override& last = changes.back();
  if (auto* text = attribute.in<Target::Text>(target)) *text = last.value;
  if (auto* is_on = attribute.in<Target::Switch>(target)) *is_on = parse_bool(last.value);
  if (auto* map = attribute.in<Target::Map>(target)) {
    for (const Override& change : changes) (*map)[change.map_key] = change.value;
  }

  const bool appends = last.appends || kAlwaysAppendedLists.contains(attribute.name);
  if (auto* list = attribute.in<Target::List>(target)) {
    if (!appends || !list->has_value()) list->emplace();
    for (const Override& change : changes) (*list)->push_back(change.value);
  }
  if (auto* entries = attribute.in<Target::Entries>(target)) {
    if (!appends || !entries->has_value()) entries->emplace();
    for (const Override& change : changes) {
      for (const Entry& entry : parse_entries(attribute.entry_kind, change.value))
        (*entries)->push_back(entry);
    }
  }
  target.positions.erase(attribute.name);
}

bool has_only_output_types(const std::vector<Entry>& outputs, const std::set<std::string>& types) {
  return std::ranges::all_of(outputs, [&](const Entry& output) { return types.contains(output.at("type")); });
}

// A target that only writes files or an OCI layout is not pushed.
void override_push(bool pushes, std::vector<Entry>& outputs) {
  if (!pushes) std::erase_if(outputs, [](const Entry& output) { return output.at("type") == "registry"; });
  for (Entry& output : outputs) {
    if (output.at("type") == "image") output["push"] = pushes ? "true" : "false";
  }
  if (pushes && has_only_output_types(outputs, {"docker"}))
    outputs.push_back({{"type", "image"}, {"push", "true"}});
}

// A target that has an output other than an image is not loaded.
void override_load(std::vector<Entry>& outputs) {
  const bool is_loaded = std::ranges::any_of(
      outputs, [](const Entry& output) { return output.at("type") == "docker" && !output.contains("dest"); });
  const bool makes_only_images = has_only_output_types(outputs, {"docker", "image", "oci", "registry"});
  if (!is_loaded && makes_only_images) outputs.push_back({{"type", "docker"}});
}

}  // namespace

std::vector<Override> parse_overrides(const std::vector<std::string>& flag_values,
                                      const Environment& environment) {
  std::vector<Override> overrides;
  for (const std::string& text : flag_values) {
    if (const std::optional<Override> change = parse_override(text, environment))
      overrides.push_back(*change);
  }
  return overrides;
}

bool matches_pattern(const std::string& pattern, const std::string& name) {
  return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

void apply_overrides(const std::vector<Override>& overrides, Target& target) {
  std::map<std::string, std::vector<Override>> by_attribute;
  for (const Override& change : overrides) {
    if (matches_pattern(change.pattern, target.name)) by_attribute[change.attribute].push_back(change);
  }

  for (const auto& [name, changes] : by_attribute) {
    if (const Attribute* attribute = find_attribute(name)) override_attribute(*attribute, changes, target);
  }

  std::vector<Entry> outputs = target.outputs.value_or(std::vector<Entry>());
  if (by_attribute.contains("push")) {
    override_push(parse_bool(by_attribute["push"].back().value) == true, outputs);
  }
  if (by_attribute.contains("load") && parse_bool(by_attribute["load"].back().value) == true) {
    override_load(outputs);
  }
  if (target.outputs || !outputs.empty()) target.outputs = outputs;
}

}  // namespace slipway::bake
