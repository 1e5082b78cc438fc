#pragma once

// The platform of an image: the operating system and the processor that the image is built for.

#include <string>
#include <string_view>

#include "base/json.hpp"

namespace slipway::image {

// The fields use OCI's spellings, such as "amd64" for x86-64.
struct Platform {
  std::string os = "linux";
  std::string architecture;
  // A revision of the architecture, such as "v3" of amd64. May be empty.
  std::string variant;

  // The platform of this machine.
  static Platform host();

  // Parses text such as "linux/amd64", "linux/arm64/v8" or "amd64", and normalises aliases such as "x86_64".
  // Malformed text is an input error.
  static Platform parse(std::string_view text);

  // OS/ARCHITECTURE[/VARIANT]
  std::string str() const;

  // Whether a machine of this platform can run an image that was built for `image_platform`.
  bool accepts(const Platform& image_platform) const;

  bool operator==(const Platform&) const = default;
};

// These functions convert from and to a JSON object with the members "os", "architecture" and "variant".
// Neither function normalises the values.
Platform platform_from_json(const Json& object);
Json platform_to_json(const Platform& platform);

}  // namespace slipway::image
