// Splits the value of a command-line flag, such as "type=oci,dest=image.tar", into KEY=VALUE fields, and
// reports malformed or unsupported fields.

#include "base/flag_fields.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway {
namespace {

// Converts a key to lower case. In "annotation.NAME", NAME is the user's own and keeps its letter case.
std::string normalize_field_key(std::string_view key) {
  std::string lower_key = lower(key);
  const size_t dot = key.find('.');
  if (!lower_key.starts_with("annotation") || dot == std::string_view::npos) return lower_key;
  return lower_key.substr(0, dot) + std::string(key.substr(dot));
}

}  // namespace

Error malformed_flag(const std::string& flag, const std::string& value, const std::string& syntax) {
  return Error(Fault::Input, flag + " " + quote(value) + " is malformed")
      .remedy("write " + flag + " " + syntax);
}

FlagFields::FlagFields(std::string_view csv) {
  const std::optional<std::vector<std::string>> row = split_csv(csv);
  if (!row) throw Error(Fault::Input, "the double quotes do not match");

  for (const std::string& field : *row) {
    const auto [key, value] = cut(field, '=');
    if (!value) {
      throw Error(Fault::Input, quote(field) + " is not KEY=VALUE")
          .remedy("put a field that holds a comma in double quotes, as in type=TYPE,\"dest=a,b\"");
    }
    fields_[normalize_field_key(trim(key))] = *value;
  }
}

std::optional<std::string> FlagFields::take(const std::string& key) {
  supported_keys_.push_back(key);
  auto field = fields_.extract(key);
  if (!field) return std::nullopt;
  return std::move(field.mapped());
}

std::optional<bool> FlagFields::take_bool(const std::string& key) {
  const std::optional<std::string> text = take(key);
  if (!text) return std::nullopt;
  if (text->empty()) return true;

  const std::optional<bool> value = parse_bool(*text);
  if (!value) throw Error(Fault::Input, fmt::format("{} must be true or false, not {}", key, quote(*text)));
  return value;
}

void FlagFields::take_all(const std::string& prefix, std::map<std::string, std::string>& destination) {
  supported_keys_.push_back(prefix + "KEY");
  // The map is sorted, so the keys that extend the prefix are adjacent.
  auto field = fields_.upper_bound(prefix);
  while (field != fields_.end() && field->first.starts_with(prefix)) {
    const auto& [key, value] = *field;
    destination[key.substr(prefix.size())] = value;
    field = fields_.erase(field);
  }
}

std::map<std::string, std::string> FlagFields::take_unlisted(const std::string& prefix) {
  std::map<std::string, std::string> taken;
  take_all(prefix, taken);
  supported_keys_.pop_back();
  return taken;
}

void FlagFields::reject_unknown_keys(const std::string& type) const {
  if (fields_.empty()) return;
  const std::string& key = fields_.begin()->first;
  throw Error(Fault::Input, fmt::format("{} is not supported for type={}", quote(key), type))
      .remedy(suggest(key, supported_keys_, "the supported keys are " + join(supported_keys_, ", ")));
}

}  // namespace slipway
