// Parses and validates the values of command-line flags such as --memory, --cpus, --add-host and --build-arg.

#include "cli/flag_values.hpp"

#include <arpa/inet.h>

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/flag_fields.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::cli {
namespace {

// Docker has the same minimum. A smaller value is most likely a number of gigabytes without its unit.
constexpr uint64_t kMinMemory = 6 * kMiB;

// Far more than any machine has. The limit keeps the conversion to an integer in range.
constexpr double kCpuLimit = 1e6;

bool is_ip_address(const std::string& text) {
  in6_addr address{};  // large enough for both address families
  return ::inet_pton(AF_INET, text.c_str(), &address) == 1 ||
         ::inet_pton(AF_INET6, text.c_str(), &address) == 1;
}

std::optional<uint64_t> parse_ulimit_value(const std::string& text) {
  if (text == "-1") return Ulimit::kUnlimited;
  return parse_number<uint64_t>(text);
}

void add_ulimit_flag(const std::string& text, ProcessLimits& limits) {
  const auto [name, values] = cut(text, '=');
  const auto [soft_text, hard_text] = cut(values.value_or(""), ':');
  const std::optional<uint64_t> soft = parse_ulimit_value(soft_text);
  const std::optional<uint64_t> hard = parse_ulimit_value(hard_text.value_or(soft_text));
  if (!soft || !hard || *soft > *hard) {
    throw malformed_flag("--ulimit", text, "NAME=SOFT[:HARD], with SOFT at most HARD, and -1 for no limit");
  }

  if (!ulimit_resources().contains(name)) {
    std::vector<std::string> names;
    for (const auto& [known_name, resource] : ulimit_resources()) names.push_back(known_name);
    throw Error(Fault::Input, "--ulimit has no limit named " + quote(name))
        .remedy(suggest(name, names, "choose one of " + join(names, ", ")));
  }
  limits.ulimits[name] = {.soft = *soft, .hard = *hard};
}

}  // namespace

uint64_t parse_size_flag(const std::string& flag, const std::string& text) {
  const std::optional<uint64_t> bytes = parse_size(text);
  if (!bytes) throw malformed_flag(flag, text, "SIZE, such as 32GiB or 500MB");
  return *bytes;
}

uint64_t parse_memory_flag(const std::string& text) {
  const uint64_t bytes = parse_size_flag("--memory", text);
  if (bytes < kMinMemory) {
    throw Error(Fault::Input, "--memory " + quote(text) + " is too little for any step")
        .remedy("give a unit, as in --memory 32GiB");
  }
  return bytes;
}

unsigned parse_cpus_flag(const std::string& text) {
  char* number_end = nullptr;
  const double cores = std::strtod(text.c_str(), &number_end);
  const bool is_valid = *number_end == '\0' && cores > 0 && cores < kCpuLimit;
  if (!is_valid) throw malformed_flag("--cpus", text, "N, a number above 0");
  return static_cast<unsigned>(std::ceil(cores));
}

unsigned parse_count_flag(const std::string& flag, const std::string& text) {
  const std::optional<unsigned> count = parse_number<unsigned>(text);
  if (!count || *count == 0) throw malformed_flag(flag, text, "N, a number above 0");
  return *count;
}

double parse_percent_flag(const std::string& flag, const std::string& text) {
  std::string_view number = text;
  if (number.ends_with('%')) number.remove_suffix(1);

  double percent = 0;
  const char* text_end = number.data() + number.size();
  const auto [number_end, error] = std::from_chars(number.data(), text_end, percent);
  const bool is_valid = error == std::errc() && number_end == text_end && percent >= 0 && percent <= 100;
  if (!is_valid) throw malformed_flag(flag, text, "PERCENT, a number from 0 to 100, such as 5 or 0.5");
  return percent;
}

HostEntry parse_add_host_flag(const std::string& text) {
  const bool has_equals_sign = text.find('=') != std::string::npos;
  const auto [name, value] = cut(text, has_equals_sign ? '=' : ':');

  std::string address = value.value_or("");
  const bool has_brackets = address.starts_with('[') && address.ends_with(']');
  if (has_brackets) address = address.substr(1, address.size() - 2);

  // "host-gateway" is Docker's name for the host. Steps share the host's network, so the host is on loopback.
  if (address == "host-gateway") address = "127.0.0.1";

  // White space and "#" have a meaning in /etc/hosts.
  const bool is_valid_name = !name.empty() && name.find_first_of(" \t\r\n#") == std::string::npos;
  if (!is_valid_name || !is_ip_address(address)) throw malformed_flag("--add-host", text, "NAME=ADDRESS");
  return {.name = name, .address = address};
}

ProcessLimits parse_limit_flags(const std::string& shm_size, const std::vector<std::string>& ulimits) {
  ProcessLimits limits;
  if (!shm_size.empty()) limits.shm_size = parse_size_flag("--shm-size", shm_size);
  for (const std::string& text : ulimits) add_ulimit_flag(text, limits);
  return limits;
}

std::string parse_build_env_flag(const std::string& text) {
  auto [name, value] = cut(text, '=');
  if (!value) value = environment_variable(name);
  if (name.empty() || !value) throw malformed_flag("--build-env", text, "NAME=VALUE");
  return name + "=" + *value;
}

std::map<std::string, std::string> parse_build_context_flags(const std::vector<std::string>& texts) {
  std::map<std::string, std::string> contexts;
  for (const std::string& text : texts) {
    const auto [name, source] = cut(text, '=');
    const bool has_source = source && !source->empty();
    if (name.empty() || !has_source) throw malformed_flag("--build-context", text, "NAME=SOURCE");
    contexts[name] = *source;
  }
  return contexts;
}

std::map<std::string, std::string> parse_label_flags(const std::vector<std::string>& texts) {
  std::map<std::string, std::string> labels;
  for (const std::string& text : texts) {
    const auto [name, value] = cut(text, '=');
    if (name.empty()) throw malformed_flag("--label", text, "NAME=VALUE");
    labels[name] = value.value_or("");
  }
  return labels;
}

std::map<std::string, std::string> parse_build_arg_flags(const std::vector<std::string>& texts) {
  std::map<std::string, std::string> build_args;
  if (const std::optional<std::string> epoch = environment_variable("SOURCE_DATE_EPOCH")) {
    build_args["SOURCE_DATE_EPOCH"] = *epoch;
  }

  for (const std::string& text : texts) {
    const auto [name, value] = cut(text, '=');
    if (name.empty()) throw malformed_flag("--build-arg", text, "NAME=VALUE");

    // An environment variable that is set but empty must count, so environment_variable() is not used.
    if (value) {
      build_args[name] = *value;
    } else if (const char* inherited_value = std::getenv(name.c_str())) {
      build_args[name] = inherited_value;
    }
  }
  return build_args;
}

}  // namespace slipway::cli
