#include "dockerfile/flags.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"

namespace slipway::dockerfile {
namespace {

std::optional<double> nanoseconds_in(std::string_view unit) {
  constexpr std::array<std::pair<std::string_view, double>, 8> kUnits{{{"ns", 1},
                                                                       {"us", 1e3},
                                                                       {"\u00b5s", 1e3},
                                                                       {"\u03bcs", 1e3},
                                                                       {"ms", 1e6},
                                                                       {"s", 1e9},
                                                                       {"m", 60e9},
                                                                       {"h", 3600e9}}};
  for (const auto& [name, size] : kUnits) {
    if (name == unit) return size;
  }
  return std::nullopt;
}

std::optional<int64_t> parse_duration(std::string_view text) {
  constexpr std::string_view kNumber = "0123456789.";
  consume_prefix(text, "+");
  if (text == "0") return 0;
  if (text.empty()) return std::nullopt;
  double total = 0;
  while (!text.empty()) {
    const std::string_view digits = text.substr(0, text.find_first_not_of(kNumber));
    text.remove_prefix(digits.size());
    const std::string_view unit = text.substr(0, text.find_first_of(kNumber));
    text.remove_prefix(unit.size());
    double number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    const std::optional<double> size = nanoseconds_in(unit);
    if (error != std::errc() || end != digits.data() + digits.size() || !size) return std::nullopt;
    total += number * *size;
  }
  if (total >= 9e18) return std::nullopt;
  return std::llround(total);
}

}  // namespace

Flags::Flags(const Statement& statement, const std::vector<std::string>& known) : statement_(statement) {
  std::vector<std::string> spelled;
  spelled.reserve(known.size());
  for (const std::string& name : known) spelled.push_back("--" + name);
  for (const std::string& flag : statement.flags) {
    const std::string name = cut(flag, '=').before;
    if (std::ranges::count(spelled, name) != 0) continue;
    const std::string list = known.empty() ? "it takes no flags" : "its flags are " + join(spelled, ", ");
    throw statement.error(statement.written.keyword + " has no flag " + quote(name), name)
        .remedy(suggest(name, spelled, list));
  }
}

std::vector<std::optional<std::string>> Flags::values(const std::string& name) const {
  std::vector<std::optional<std::string>> found;
  for (const std::string& flag : statement_.flags) {
    auto [key, value] = cut(flag, '=');
    if (std::string_view(key).substr(2) == name) found.push_back(std::move(value));
  }
  return found;
}

void Flags::require_single(const std::string& name) const {
  if (values(name).size() > 1) {
    throw statement_.error("--" + name + " is given more than once", "--" + name).remedy("keep one of them");
  }
}

std::vector<std::string> Flags::all(const std::string& name) const {
  const std::string flag = "--" + name;
  std::vector<std::string> texts;
  for (std::optional<std::string>& value : values(name)) {
    if (!value) {
      throw statement_.error(flag + " needs a value", flag).remedy("write " + flag + "=VALUE, with no blank");
    }
    texts.push_back(std::move(*value));
  }
  return texts;
}

std::string Flags::text(const std::string& name) const {
  require_single(name);
  const std::vector<std::string> texts = all(name);
  return texts.empty() ? "" : texts.front();
}

std::string Flags::choice(const std::string& name, const std::vector<std::string>& choices) const {
  std::string value = text(name);
  if (!values(name).empty() && std::ranges::count(choices, value) == 0) {
    throw statement_.error("--" + name + " cannot be " + quote(value), "--" + name)
        .remedy(suggest(value, choices, "use one of " + join(choices, ", ")));
  }
  return value;
}

std::optional<bool> Flags::truth(const std::string& name) const {
  require_single(name);
  const auto found = values(name);
  if (found.empty()) return std::nullopt;
  const std::string value = lower(found.front().value_or("true"));
  if (value != "true" && value != "false") {
    throw statement_.error("--" + name + " cannot be " + quote(value), "--" + name)
        .remedy("use true or false; variables are not expanded here");
  }
  return value == "true";
}

int64_t Flags::duration(const std::string& name) const {
  constexpr int64_t kMillisecond = 1'000'000;
  const std::string value = text(name);
  const std::optional<int64_t> length = value.empty() ? 0 : parse_duration(value);
  if (!length || (*length != 0 && *length < kMillisecond)) {
    throw statement_.error("--" + name + " cannot be " + quote(value), "--" + name)
        .remedy("give a time of at least 1ms with its unit, such as 30s or 1m30s");
  }
  return *length;
}

std::vector<MountFields> Flags::mounts() const {
  std::vector<MountFields> mounts;
  for (const std::string& value : all("mount")) {
    const auto fields = split_csv(value);
    if (!fields) {
      throw statement_.error("the quotes in the mount " + quote(value) + " do not match", "--mount")
          .remedy(R"(quote a field that holds a comma whole: --mount='type=bind,"target=/a,b"')");
    }
    MountFields& mount = mounts.emplace_back();
    for (const std::string& field : *fields) {
      auto [key, after] = cut(field, '=');
      mount.push_back({lower(key), std::move(after)});
    }
  }
  return mounts;
}

}  // namespace slipway::dockerfile
