// Recognises the names of NVIDIA's and AMD's processors by their form alone.

#include "gpu/processor_names.hpp"

#include <string>

#include "base/text.hpp"

namespace slipway::gpu {
namespace {

// A major version has one or two digits, and no leading zero.
std::optional<int> parse_major_version(std::string_view digits) {
  if (digits.size() > 2 || digits.starts_with('0') || digits.starts_with('-')) return std::nullopt;
  return parse_number<int>(digits);
}

std::optional<int> parse_minor_version(std::string_view digit) {
  if (digit.size() != 1) return std::nullopt;
  return parse_number<int>(digit);
}

std::optional<AmdVersion> parse_amd_version(std::string_view major_digits,
                                            const std::optional<std::string>& minor_digit) {
  // The numbering starts at gfx600. So a name such as gfx110 has lost a digit.
  constexpr int kFirstMajor = 6;
  AmdVersion version{.major = parse_major_version(major_digits).value_or(0)};
  if (version.major < kFirstMajor) return std::nullopt;
  if (!minor_digit) return version;

  version.minor = parse_minor_version(*minor_digit);
  if (!version.minor) return std::nullopt;
  return version;
}

}  // namespace

std::optional<AmdVersion> parse_amd_processor_name(std::string_view name) {
  if (!consume_prefix(name, "gfx") || name.size() < 3) return std::nullopt;

  // The last character is the stepping, a hexadecimal digit. The minor version comes before the stepping.
  constexpr int kHexadecimal = 16;
  const size_t major_length = name.size() - 2;
  if (!parse_number<int>(name.substr(major_length + 1), kHexadecimal)) return std::nullopt;
  return parse_amd_version(name.substr(0, major_length), std::string(name.substr(major_length, 1)));
}

std::optional<AmdVersion> parse_amd_generic_name(std::string_view name) {
  constexpr std::string_view kSuffix = "-generic";
  if (!consume_prefix(name, "gfx") || !name.ends_with(kSuffix)) return std::nullopt;

  name.remove_suffix(kSuffix.size());
  const auto [major_digits, minor_digit] = cut(name, '-');
  return parse_amd_version(major_digits, minor_digit);
}

bool is_nvidia_processor_name(std::string_view name) {
  if (!consume_prefix(name, "sm_") || name.empty()) return false;
  const size_t major_length = name.size() - 1;
  return parse_major_version(name.substr(0, major_length)) && parse_minor_version(name.substr(major_length));
}

}  // namespace slipway::gpu
