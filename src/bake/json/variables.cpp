// Evaluates variables. An environment variable is converted to the declared type, or to the default's type.

#include "bake/json/variables.hpp"

#include <nlohmann/json.hpp>

#include "bake/json/expressions.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "image/platform.hpp"

namespace slipway::bake {
namespace {

// A double holds this many decimal digits exactly. buildx rounds a longer number from the environment.
constexpr size_t kExactDigits = 15;

const std::map<std::string, Value::Type> kDeclaredTypes{{"bool", Value::Type::Boolean},
                                                        {"list(string)", Value::Type::List},
                                                        {"number", Value::Type::Number},
                                                        {"string", Value::Type::String}};

std::string text_member(const Value& block, const char* key) {
  const Value* member = block.find(key);
  return member ? member->text() : "";
}

// Converts a scalar to a string, a boolean or a number. `origin` says where the text comes from.
Value convert_scalar(const Value& block, const std::string& text, Value::Type type,
                     const std::string& origin) {
  Value value = block.with_text(text);
  value.type = type;

  if (type == Value::Type::Boolean) {
    const std::optional<bool> boolean = parse_bool(text);
    if (!boolean) throw block.error(origin + " is not a boolean").remedy("set it to true or false");
    value.scalar = *boolean ? "true" : "false";
  }
  if (type == Value::Type::Number) {
    const std::optional<std::string> number = canonical_decimal(text);
    if (!number) {
      throw block.error(origin + " is not a decimal number")
          .remedy("set it to a number, or make the variable a string");
    }
    if (number->size() > kExactDigits) throw NeedsBuildx("rounding " + origin, block.position.place());
    value.scalar = *number;
  }
  return value;
}

Value list_of_strings(const Value& block, const std::vector<std::string>& texts) {
  Value list{.type = Value::Type::List, .key = block.key, .position = block.position};
  for (const std::string& text : texts) list.children.push_back(block.with_text(text));
  return list;
}

Json to_plain_json(const Value& value) {
  if (value.is_null()) return nullptr;
  if (value.type == Value::Type::String) return value.scalar;
  if (!value.is_list() && !value.is_map()) return Json::parse(value.scalar);

  Json result = value.is_list() ? Json::array() : Json::object();
  for (const Value& child : value.children) {
    if (value.is_list()) result.push_back(to_plain_json(child));
    if (value.is_map()) result[child.key] = to_plain_json(child);
  }
  return result;
}

}  // namespace

void Variables::declare_variable(const Value& block) {
  if (const Value* validation = block.find("validation")) {
    throw NeedsBuildx("the validation of " + quote(block.key), validation->position.place());
  }
  const std::string type = text_member(block, "type");
  if (!type.empty() && !kDeclaredTypes.contains(type)) {
    throw NeedsBuildx("the type " + quote(type), block.position.place());
  }
  blocks_[block.key] = block;
}

void Variables::declare_attribute(const Value& attribute) { attributes_[attribute.key] = attribute; }

Value Variables::value_of(const std::string& name, const Value& user) {
  if (values_.contains(name)) return values_.at(name);

  if (!names_in_progress_.insert(name).second || names_in_progress_.size() > kMaxNesting) {
    throw user
        .error("the variable " + quote(name) + " depends on itself, or on too long a chain of variables")
        .remedy("give one of the variables a value without a reference");
  }
  Value value = compute(name, user);
  names_in_progress_.erase(name);
  return values_[name] = std::move(value);
}

Value Variables::compute(const std::string& name, const Value& user) {
  const Lookup lookup = [this](const std::string& other, const Value& by) { return value_of(other, by); };
  const Value* definition = attributes_.contains(name) ? &attributes_.at(name) : nullptr;

  if (!definition && name == "BAKE_CMD_CONTEXT") return user.with_text("cwd://");
  if (!definition && name == "BAKE_LOCAL_PLATFORM") return user.with_text(image::Platform::host().str());

  if (!blocks_.contains(name)) {
    if (definition) return evaluate(*definition, lookup);

    std::vector<std::string> names;
    for (const auto& [known_name, block] : blocks_) names.push_back(known_name);
    throw user.error("no variable is named " + quote(name))
        .remedy(suggest(name, names, "declare it under \"variable\", or write $${ for the text ${"));
  }

  Value& block = blocks_.at(name);
  if (!definition) definition = block.member("default");

  // A variable with neither a default nor a type is an empty string.
  Value default_value = block.find("type") ? Value() : block.with_text("");
  if (definition) default_value = evaluate(*definition, lookup);
  return apply_environment(block, default_value);
}

Value Variables::apply_environment(const Value& block, const Value& default_value) const {
  const std::string& name = block.key;
  const std::string json_name = name + "_JSON";
  if (environment_.contains(json_name) && !blocks_.contains(json_name)) {
    throw NeedsBuildx("the environment variable " + json_name, block.position.place());
  }

  const std::string declared_type = text_member(block, "type");
  Value::Type type = default_value.is_null() ? Value::Type::String : default_value.type;
  if (!declared_type.empty()) type = kDeclaredTypes.at(declared_type);

  if (!environment_.contains(name)) {
    if (declared_type.empty() || default_value.is_null()) return default_value;
    if (type == Value::Type::List) return list_of_strings(block, default_value.texts());
    return convert_scalar(block, default_value.text(), type, "the default of " + quote(name));
  }

  const std::string& text = environment_.at(name);
  const std::string origin = "the environment variable " + name;
  if (type != Value::Type::List && type != Value::Type::Map) return convert_scalar(block, text, type, origin);

  const std::optional<std::vector<std::string>> items = split_csv(text);
  if (declared_type.empty() || text.empty() || !items) {
    throw block.error(origin + " cannot replace a list or a map here")
        .remedy("give the variable \"type\": \"list(string)\", and separate the items with commas");
  }
  return list_of_strings(block, *items);
}

std::vector<Variable> Variables::describe() {
  std::vector<Variable> variables;
  for (const auto& [name, block] : blocks_) {
    Variable variable{.name = name,
                      .description = text_member(block, "description"),
                      .type = replace_all(text_member(block, "type"), "list(string)", "list of string")};

    const Value value = value_of(name, block);
    if (value.is_list() || value.is_map()) {
      variable.value = dump_json(to_plain_json(value));
    } else if (!value.is_null()) {
      variable.value = value.scalar;
    }
    variables.push_back(std::move(variable));
  }
  return variables;
}

}  // namespace slipway::bake
