#include <nlohmann/json.hpp>
#include <sys/utsname.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "image/config.hpp"

namespace slipway::image {
namespace {

// The variant that every processor of an architecture has is left out.
Platform normalised(const Platform& given) {
  Platform platform{lower(given.os), lower(given.architecture), lower(given.variant)};
  auto& [os, architecture, variant] = platform;
  if (!variant.empty() && variant[0] >= '0' && variant[0] <= '9') variant.insert(0, "v");
  if (architecture == "x86_64" || architecture == "x86-64") architecture = "amd64";
  if (architecture == "aarch64") architecture = "arm64";
  if (architecture == "i386" || architecture == "i686") architecture = "386";
  if (architecture == "armel") return {os, "arm", "v6"};
  if (architecture == "armhf" || architecture == "armv7l") return {os, "arm", "v7"};
  if (architecture == "arm" && variant.empty()) variant = "v7";
  if ((architecture == "amd64" && variant == "v1") || (architecture == "arm64" && variant == "v8")) {
    variant.clear();
  }
  return platform;
}

bool is_word(const std::string& text) {
  return !text.empty() &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.-") == std::string::npos;
}

}  // namespace

Platform Platform::host() {
  static const Platform platform = [] {
    utsname system{};
    ::uname(&system);
    return normalised({.architecture = static_cast<const char*>(system.machine)});
  }();
  return platform;
}

Platform Platform::parse(std::string_view text) {
  const std::vector<std::string> parts = split(lower(text), '/');
  if (parts.empty() || parts.size() > 3 || !std::ranges::all_of(parts, is_word)) {
    throw Error(Fault::Input, quote(text) + " is not a platform")
        .remedy("write one OS/ARCHITECTURE, such as " + host().str());
  }
  if (parts.size() > 1) return normalised({parts[0], parts[1], parts.size() > 2 ? parts[2] : ""});
  if (parts[0] == "linux" || parts[0] == "windows" || parts[0] == "darwin") {
    return {parts[0], host().architecture, host().variant};
  }
  return normalised({.architecture = parts[0]});
}

std::string Platform::str() const { return os + "/" + architecture + (variant.empty() ? "" : "/" + variant); }

bool Platform::accepts(const Platform& other) const {
  const Platform mine = normalised(*this);
  const Platform theirs = normalised(other);
  // A later variant runs the code of an earlier one.
  return mine.os == theirs.os && mine.architecture == theirs.architecture && theirs.variant <= mine.variant;
}

Platform read_platform(const Json& object) {
  return {string_at(object, "os"), string_at(object, "architecture"), string_at(object, "variant")};
}

Json platform_json(const Platform& platform) {
  Json json{{"os", platform.os}, {"architecture", platform.architecture}};
  if (!platform.variant.empty()) json["variant"] = platform.variant;
  return json;
}

}  // namespace slipway::image
