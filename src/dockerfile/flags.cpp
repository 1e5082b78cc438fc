// Validates the flags of a Dockerfile instruction, and converts them to typed values, such as booleans,
// durations and the fields of --mount.

#include "dockerfile/flags.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string_view>
#include <utility>

#include "base/text.hpp"
#include "dockerfile/lines.hpp"

namespace slipway::dockerfile {
namespace {

std::optional<double> nanoseconds_per_unit(std::string_view unit) {
  if (unit == "ns") return 1;
  if (unit == "us" || unit == "\u00b5s" || unit == "\u03bcs") return 1e3;  // the micro sign, and Greek mu
  if (unit == "ms") return 1e6;
  if (unit == "s") return 1e9;
  if (unit == "m") return 60e9;
  if (unit == "h") return 3600e9;
  return std::nullopt;
}

std::optional<double> parse_decimal(std::string_view text) {
  double number = 0;
  const char* text_end = text.data() + text.size();
  const auto [number_end, error] = std::from_chars(text.data(), text_end, number);
  if (error != std::errc() || number_end != text_end) return std::nullopt;
  return number;
}

// Parses a duration in Go's notation, which is a sequence of numbers with units, such as "1h30m" or "1.5s".
// Only "0" needs no unit. Returns nanoseconds, or nullopt if the text is invalid or negative.
std::optional<int64_t> parse_duration(std::string_view text) {
  constexpr std::string_view kNumberCharacters = "0123456789.";
  constexpr double kMaxNanoseconds = 9e18;  // just below the largest int64_t

  consume_prefix(text, "+");
  if (text == "0") return 0;
  if (text.empty()) return std::nullopt;

  double total = 0;
  while (!text.empty()) {
    const std::optional<double> number = parse_decimal(take_while(text, kNumberCharacters));
    const std::optional<double> unit = nanoseconds_per_unit(take_until(text, kNumberCharacters));
    if (!number || !unit) return std::nullopt;
    total += *number * *unit;
  }
  if (total >= kMaxNanoseconds) return std::nullopt;
  return std::llround(total);
}

}  // namespace

Flags::Flags(const Statement& statement, const std::vector<std::string>& known_names)
    : statement_(statement) {
  std::vector<std::string> known_flags;
  known_flags.reserve(known_names.size());
  for (const std::string& name : known_names) known_flags.push_back("--" + name);

  for (const std::string& flag_with_value : statement.flags) {
    const std::string flag = cut(flag_with_value, '=').before;
    if (std::ranges::count(known_flags, flag) != 0) continue;

    std::string remedy = "this instruction takes no flags";
    if (!known_flags.empty()) remedy = "its flags are " + join(known_flags, ", ");
    throw statement.error(statement.written.keyword + " has no flag " + quote(flag), flag)
        .remedy(suggest(flag, known_flags, remedy));
  }
}

std::vector<std::string> Flags::repeated(const std::string& name) const {
  const std::string flag = "--" + name;
  std::vector<std::string> values;
  for (std::optional<std::string>& value : occurrences(name)) {
    if (!value) {
      throw statement_.error(flag + " needs a value", flag).remedy("write " + flag + "=VALUE, with no blank");
    }
    values.push_back(std::move(*value));
  }
  return values;
}

std::string Flags::text(const std::string& name) const {
  require_at_most_one(name);
  const std::vector<std::string> values = repeated(name);
  return values.empty() ? "" : values.front();
}

std::string Flags::choice(const std::string& name, const std::vector<std::string>& choices) const {
  std::string value = text(name);
  const bool is_present = !occurrences(name).empty();
  if (is_present && std::ranges::count(choices, value) == 0) {
    throw invalid_value(name, value).remedy(suggest(value, choices, "use one of " + join(choices, ", ")));
  }
  return value;
}

std::optional<bool> Flags::boolean(const std::string& name) const {
  require_at_most_one(name);
  const std::vector<std::optional<std::string>> values = occurrences(name);
  if (values.empty()) return std::nullopt;

  const std::string value = lower(values.front().value_or("true"));
  if (value != "true" && value != "false") {
    throw invalid_value(name, value).remedy("use true or false; variables are not expanded here");
  }
  return value == "true";
}

int64_t Flags::duration(const std::string& name) const {
  constexpr int64_t kNanosecondsPerMillisecond = 1'000'000;
  const std::string value = text(name);
  if (value.empty()) return 0;

  const std::optional<int64_t> nanoseconds = parse_duration(value);
  const bool is_valid = nanoseconds && (*nanoseconds == 0 || *nanoseconds >= kNanosecondsPerMillisecond);
  if (!is_valid) {
    throw invalid_value(name, value)
        .remedy("give a time of at least 1ms with its unit, such as 30s or 1m30s");
  }
  return *nanoseconds;
}

std::vector<MountFields> Flags::mounts() const {
  std::vector<MountFields> mounts;
  for (const std::string& flag_value : repeated("mount")) {
    const std::optional<std::vector<std::string>> fields = split_csv(flag_value);
    if (!fields) {
      throw statement_.error("the quotes in the mount " + quote(flag_value) + " do not match", "--mount")
          .remedy(R"(if a field holds a comma, quote the whole field: --mount='type=bind,"target=/a,b"')");
    }

    MountFields& mount = mounts.emplace_back();
    for (const std::string& field : *fields) {
      auto [key, value] = cut(field, '=');
      mount.push_back({.key = lower(key), .value = std::move(value)});
    }
  }
  return mounts;
}

Error Flags::invalid_value(const std::string& name, const std::string& value) const {
  const std::string flag = "--" + name;
  return statement_.error(flag + " cannot be " + quote(value), flag);
}

std::vector<std::optional<std::string>> Flags::occurrences(const std::string& name) const {
  const std::string wanted_flag = "--" + name;
  std::vector<std::optional<std::string>> values;
  for (const std::string& flag_with_value : statement_.flags) {
    auto [flag, value] = cut(flag_with_value, '=');
    if (flag == wanted_flag) values.push_back(std::move(value));
  }
  return values;
}

void Flags::require_at_most_one(const std::string& name) const {
  if (occurrences(name).size() <= 1) return;
  const std::string flag = "--" + name;
  throw statement_.error(flag + " is given more than once", flag).remedy("give the flag only once");
}

}  // namespace slipway::dockerfile
