#include "base/flag_fields.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway {

Error malformed_flag(const std::string& flag, const std::string& value, const std::string& shape) {
  return Error(Fault::Input, flag + " " + quote(value) + " is malformed")
      .remedy("write " + flag + " " + shape);
}

FlagFields::FlagFields(std::string_view csv) {
  const auto fields = split_csv(csv);
  if (!fields) throw Error(Fault::Input, "its double quotes do not match");
  for (const std::string& field : *fields) {
    const auto [key, value] = cut(field, '=');
    if (!value) {
      throw Error(Fault::Input, quote(field) + " is not KEY=VALUE")
          .remedy("put a field that holds a comma in double quotes, as in type=TYPE,\"dest=a,b\"");
    }
    // What follows "annotation." is the user's own name, whose letter case counts.
    std::string name(trim(key));
    const size_t own = lower(name).starts_with("annotation") ? name.find('.') : std::string::npos;
    values_[name.replace(0, own, lower(name.substr(0, own)))] = *value;
  }
}

std::optional<std::string> FlagFields::take(const std::string& key) {
  known_.push_back(key);
  auto entry = values_.extract(key);
  return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
}

std::optional<bool> FlagFields::take_bool(const std::string& key) {
  const std::optional<std::string> text = take(key);
  if (!text) return std::nullopt;
  if (const std::optional<bool> value = text->empty() ? true : parse_bool(*text)) return value;
  throw Error(Fault::Input, fmt::format("{} must be true or false, not {}", key, quote(*text)));
}

void FlagFields::take_all(const std::string& prefix, std::map<std::string, std::string>& taken) {
  known_.push_back(prefix + "KEY");
  for (auto field = values_.upper_bound(prefix);
       field != values_.end() && field->first.starts_with(prefix);) {
    taken[field->first.substr(prefix.size())] = field->second;
    field = values_.erase(field);
  }
}

void FlagFields::refuse_rest(const std::string& type) const {
  if (values_.empty()) return;
  const std::string& key = values_.begin()->first;
  throw Error(Fault::Input, fmt::format("{} is not supported for type={}", quote(key), type))
      .remedy(suggest(key, known_, "its keys are " + join(known_, ", ")));
}

}  // namespace slipway
