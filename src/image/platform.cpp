// Parses, normalises and compares image platforms such as "linux/arm64/v8", and detects the host's platform.

#include "image/platform.hpp"

#include <nlohmann/json.hpp>
#include <sys/utsname.h>

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::image {
namespace {

// Replaces the architecture names of uname and Debian by OCI's names. Some ARM names also imply a variant.
void replace_architecture_alias(Platform& platform) {
  std::string& architecture = platform.architecture;
  if (architecture == "x86_64" || architecture == "x86-64") {
    architecture = "amd64";
  } else if (architecture == "aarch64") {
    architecture = "arm64";
  } else if (architecture == "i386" || architecture == "i686") {
    architecture = "386";
  } else if (architecture == "armel") {
    architecture = "arm";
    platform.variant = "v6";
  } else if (architecture == "armhf" || architecture == "armv7l") {
    architecture = "arm";
    platform.variant = "v7";
  }
}

// Whether every processor of the architecture supports the platform's variant.
bool has_baseline_variant(const Platform& platform) {
  if (platform.architecture == "amd64") return platform.variant == "v1";
  if (platform.architecture == "arm64") return platform.variant == "v8";
  return false;
}

// Gives each platform a single spelling, so that platforms can be compared as text.
Platform normalise(const Platform& original) {
  Platform platform{.os = lower(original.os),
                    .architecture = lower(original.architecture),
                    .variant = lower(original.variant)};
  std::string& variant = platform.variant;

  const bool variant_starts_with_digit = !variant.empty() && variant[0] >= '0' && variant[0] <= '9';
  if (variant_starts_with_digit) variant.insert(0, "v");

  replace_architecture_alias(platform);
  if (platform.architecture == "arm" && variant.empty()) variant = "v7";
  if (has_baseline_variant(platform)) variant.clear();
  return platform;
}

bool is_valid_platform_field(const std::string& text) {
  constexpr std::string_view kAllowedCharacters = "abcdefghijklmnopqrstuvwxyz0123456789_.-";
  return !text.empty() && text.find_first_not_of(kAllowedCharacters) == std::string::npos;
}

bool is_os_name(const std::string& text) { return text == "linux" || text == "windows" || text == "darwin"; }

Platform detect_host_platform() {
  utsname system{};
  ::uname(&system);
  return normalise({.architecture = static_cast<const char*>(system.machine)});
}

}  // namespace

Platform Platform::host() {
  static const Platform platform = detect_host_platform();
  return platform;
}

Platform Platform::parse(std::string_view text) {
  const std::vector<std::string> fields = split(lower(text), '/');
  const bool has_valid_count = !fields.empty() && fields.size() <= 3;
  if (!has_valid_count || !std::ranges::all_of(fields, is_valid_platform_field)) {
    throw Error(Fault::Input, quote(text) + " is not a platform")
        .remedy("write one OS/ARCHITECTURE, such as " + host().str());
  }

  // A single field is either an operating system on this machine's processor, or an architecture on Linux.
  if (fields.size() == 1) {
    if (!is_os_name(fields[0])) return normalise({.architecture = fields[0]});
    return {.os = fields[0], .architecture = host().architecture, .variant = host().variant};
  }

  Platform platform{.os = fields[0], .architecture = fields[1]};
  if (fields.size() == 3) platform.variant = fields[2];
  return normalise(platform);
}

std::string Platform::str() const {
  std::string text = os + "/" + architecture;
  if (!variant.empty()) text += "/" + variant;
  return text;
}

bool Platform::accepts(const Platform& image_platform) const {
  const Platform machine = normalise(*this);
  const Platform image = normalise(image_platform);
  if (machine.os != image.os || machine.architecture != image.architecture) return false;

  // A processor also runs the code of earlier variants. The baseline variant is empty, so it sorts first.
  return image.variant <= machine.variant;
}

Platform platform_from_json(const Json& object) {
  return {.os = string_at(object, "os"),
          .architecture = string_at(object, "architecture"),
          .variant = string_at(object, "variant")};
}

Json platform_to_json(const Platform& platform) {
  Json json{{"os", platform.os}, {"architecture", platform.architecture}};
  if (!platform.variant.empty()) json["variant"] = platform.variant;
  return json;
}

}  // namespace slipway::image
