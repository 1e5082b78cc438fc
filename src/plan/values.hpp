#pragma once

// The small notations inside metadata instructions, and those in which BuildKit writes an image's history.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "image/config.hpp"

namespace slipway::plan {

// "8000-8001/UDP" gives "8000/udp" and "8001/udp". A host's address and port in front are dropped.
std::vector<std::string> parse_ports(std::string_view text);

// Refuses what is neither the number nor the name of a signal.
void require_signal(std::string_view text);

std::string history_form(const std::vector<std::string>& args);  // ["a" "b"]
std::string history_form(const image::Healthcheck& check);

}  // namespace slipway::plan
