// Writes targets as JSON. An unset attribute, an empty list and an empty map are left out.

#include "bake/print.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace slipway::bake {
namespace {

using OrderedJson = nlohmann::ordered_json;

void replace_in_free_text(Target& target, std::string_view from, std::string_view to) {
  const auto replace = [&](std::string& text) { text = replace_all(text, from, to); };
  if (target.dockerfile_inline) replace(*target.dockerfile_inline);
  if (target.annotations) {
    for (std::string& annotation : *target.annotations) replace(annotation);
  }
  for (auto& [name, value] : target.args) replace(value);
  for (auto& [name, value] : target.labels) replace(value);
}

OrderedJson entry_json(EntryKind kind, const Entry& entry) {
  OrderedJson fields = entry;
  if (kind == EntryKind::Ssh && entry.contains("paths")) fields["paths"] = split(entry.at("paths"), ',');
  if (kind == EntryKind::Attestation && field_of(entry, "disabled") == "true") fields["disabled"] = true;
  return fields;
}

// Null if the attribute is unset.
OrderedJson attribute_json(const Attribute& attribute, const Target& target) {
  if (const auto* text = attribute.in<Target::Text>(target); text && *text) return **text;
  if (const auto* is_on = attribute.in<Target::Switch>(target); is_on && *is_on) return **is_on;
  if (const auto* list = attribute.in<Target::List>(target); list && *list) return **list;
  if (const auto* map = attribute.in<Target::Map>(target)) return *map;

  OrderedJson items;
  if (const auto* entries = attribute.in<Target::Entries>(target); entries && *entries) {
    for (const Entry& entry : **entries) items.push_back(entry_json(attribute.entry_kind, entry));
  }
  return items;
}

OrderedJson target_json(Target target) {
  replace_in_free_text(target, "${", "$${");
  replace_in_free_text(target, "%{", "%%{");

  OrderedJson attributes = OrderedJson::object();
  for (const Attribute& attribute : target_attributes()) {
    OrderedJson value = attribute_json(attribute, target);
    if (!value.empty()) attributes[attribute.name] = std::move(value);
  }
  return attributes;
}

std::string indented_json(const OrderedJson& document) {
  return document.dump(/*indent=*/2, ' ', /*ensure_ascii=*/false, OrderedJson::error_handler_t::replace) +
         "\n";
}

}  // namespace

std::string to_json_text(const Selection& selection) {
  OrderedJson document{{"group", OrderedJson::object()}, {"target", OrderedJson::object()}};
  for (const auto& [name, group] : selection.groups) {
    if (!group.description.empty()) document["group"][name]["description"] = group.description;
    document["group"][name]["targets"] = group.members;
  }
  for (const auto& [name, target] : selection.targets) document["target"][name] = target_json(target);
  return indented_json(document);
}

std::string to_json_text(const std::vector<ListedTarget>& targets) {
  OrderedJson list = OrderedJson::array();
  for (const ListedTarget& target : targets) {
    OrderedJson item{{"name", target.name}};
    if (!target.description.empty()) item["description"] = target.description;
    if (target.is_group) item["group"] = true;
    list.push_back(std::move(item));
  }
  return indented_json(list);
}

std::string to_json_text(const std::vector<Variable>& variables) {
  OrderedJson list = OrderedJson::array();
  for (const Variable& variable : variables) {
    OrderedJson item{{"name", variable.name}};
    if (!variable.description.empty()) item["description"] = variable.description;
    if (!variable.type.empty()) item["type"] = variable.type;
    if (variable.value) item["value"] = *variable.value;
    list.push_back(std::move(item));
  }
  return indented_json(list);
}

void unescape_templates(Target& target) {
  replace_in_free_text(target, "$${", "${");
  replace_in_free_text(target, "%%{", "%{");
}

}  // namespace slipway::bake
