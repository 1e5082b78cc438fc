// Lists the attributes of a target, and reads, merges and tidies the attributes by their types.

#include "bake/target.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace slipway::bake {
namespace {

template <class Field>
void replace_if_set(const Attribute& attribute, Target& target, const Target& upper) {
  const Field* value = attribute.in<Field>(upper);
  if (value && value->has_value()) *attribute.in<Field>(target) = *value;
}

template <class Field>
void merge_list(const Attribute& attribute, Target& target, const Target& upper) {
  const Field* items = attribute.in<Field>(upper);
  if (!items || !items->has_value()) return;

  Field& list = *attribute.in<Field>(target);
  if (!list || attribute.merge == Attribute::Merge::Replace) list.emplace();
  list->insert(list->end(), (*items)->begin(), (*items)->end());
}

void remove_empty_and_repeated(std::vector<std::string>& items) {
  std::set<std::string> seen{""};
  std::vector<std::string> kept;
  for (const std::string& item : items) {
    if (seen.insert(item).second) kept.push_back(item);
  }
  items = std::move(kept);
}

}  // namespace

std::optional<SourceLocation> Target::place_of(const std::string& attribute) const {
  const auto position = positions.find(attribute);
  if (position == positions.end()) return std::nullopt;
  return position->second.place();
}

const std::vector<Attribute>& target_attributes() {
  constexpr Attribute::Merge kAppend = Attribute::Merge::Append;
  constexpr Attribute::Merge kReplace = Attribute::Merge::Replace;
  static const std::vector<Attribute> attributes{
      {"description", &Target::description},
      {"annotations", &Target::annotations, kAppend},
      {"attest", &Target::attestations, kAppend, EntryKind::Attestation},
      {"context", &Target::context},
      {"contexts", &Target::contexts},
      {"dockerfile", &Target::dockerfile},
      {"dockerfile-inline", &Target::dockerfile_inline},
      {"args", &Target::args},
      {"labels", &Target::labels},
      {"tags", &Target::tags, kReplace},
      {"cache-from", &Target::cache_from, kAppend, EntryKind::Cache},
      {"cache-to", &Target::cache_to, kReplace, EntryKind::Cache},
      {"target", &Target::stage},
      {"secret", &Target::secrets, kAppend, EntryKind::Secret},
      {"ssh", &Target::ssh, kAppend, EntryKind::Ssh},
      {"platforms", &Target::platforms, kReplace},
      {"output", &Target::outputs, kReplace, EntryKind::Output},
      {"pull", &Target::pull},
      {"no-cache", &Target::no_cache},
      {"network", &Target::network},
      {"no-cache-filter", &Target::no_cache_filter, kAppend},
      {"shm-size", &Target::shm_size},
      {"ulimits", &Target::ulimits, kAppend},
      {"call", &Target::call},
      {"entitlements", &Target::entitlements, kAppend},
      {"extra-hosts", &Target::extra_hosts},
  };
  return attributes;
}

std::vector<std::string> attribute_names() {
  std::vector<std::string> names;
  for (const Attribute& attribute : target_attributes()) names.push_back(attribute.name);
  return names;
}

const Attribute* find_attribute(const std::string& name) {
  for (const Attribute& attribute : target_attributes()) {
    if (attribute.name == name) return &attribute;
  }
  return nullptr;
}

void read_attribute(const Attribute& attribute, const Value& value, Target& target) {
  if (value.is_null()) return;
  target.positions[attribute.name] = value.position;

  if (auto* text = attribute.in<Target::Text>(target)) *text = value.text();
  if (auto* is_on = attribute.in<Target::Switch>(target)) *is_on = value.boolean();
  if (auto* list = attribute.in<Target::List>(target)) *list = value.texts();
  if (auto* entries = attribute.in<Target::Entries>(target)) {
    *entries = read_entries(attribute.entry_kind, value);
  }
  if (auto* map = attribute.in<Target::Map>(target)) {
    for (const Value& member : value.members()) {
      if (!member.is_null()) (*map)[member.key] = member.text();
    }
  }
}

void merge_target(Target& target, const Target& upper) {
  for (const Attribute& attribute : target_attributes()) {
    const bool is_empty_description = attribute.name == "description" && upper.description == "";
    if (is_empty_description) continue;

    replace_if_set<Target::Text>(attribute, target, upper);
    replace_if_set<Target::Switch>(attribute, target, upper);
    merge_list<Target::List>(attribute, target, upper);
    merge_list<Target::Entries>(attribute, target, upper);
    if (auto* map = attribute.in<Target::Map>(target)) {
      for (const auto& [key, value] : *attribute.in<Target::Map>(upper)) (*map)[key] = value;
    }
  }
  target.inherits.insert(target.inherits.end(), upper.inherits.begin(), upper.inherits.end());
  for (const auto& [name, position] : upper.positions) target.positions[name] = position;
}

void normalize_target(Target& target) {
  if (target.network == "host") {
    if (!target.entitlements) target.entitlements.emplace();
    target.entitlements->push_back("network.host");
  }

  for (const Attribute& attribute : target_attributes()) {
    auto* list = attribute.in<Target::List>(target);
    if (list && list->has_value()) remove_empty_and_repeated(**list);

    auto* entries = attribute.in<Target::Entries>(target);
    if (entries && entries->has_value()) remove_repeated_entries(attribute.entry_kind, **entries);
  }
  std::erase_if(target.contexts, [](const auto& context) { return context.second.empty(); });
}

void Definitions::add(const Target& target) {
  Target& merged = targets[target.name];
  merged.name = target.name;
  merge_target(merged, target);
}

void check_target_name(const std::string& name, const Position& position) {
  const bool is_valid = std::ranges::all_of(name, [](unsigned char character) {
    return std::isalnum(character) || character == '_' || character == '-';
  });
  if (is_valid && !name.empty()) return;
  throw Error(Fault::Input, quote(name) + " cannot be the name of a target or a group")
      .at(position.place())
      .remedy("use only letters, digits, \"_\" and \"-\"");
}

std::string to_target_name(const std::string& name) { return replace_all(name, ".", "_"); }

}  // namespace slipway::bake
