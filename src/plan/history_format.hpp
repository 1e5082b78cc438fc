#pragma once

// The text of CMD, ENTRYPOINT and HEALTHCHECK in an image's history.
// BuildKit prints these values with Go's "%q" format, and these functions reproduce that output.

#include <string>
#include <vector>

#include "image/config.hpp"

namespace slipway::plan {

// For example: ["echo" "a\tb"]
std::string format_for_history(const std::vector<std::string>& args);

// For example: &{["CMD-SHELL" "true"] "1m30s" "1.5s" "0s" "0s" '\x03'}
std::string format_for_history(const image::Healthcheck& healthcheck);

}  // namespace slipway::plan
