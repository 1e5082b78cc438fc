#pragma once

// Parses the arguments of EXPOSE and STOPSIGNAL, after their variables have been expanded.

#include <string>
#include <string_view>
#include <vector>

namespace slipway::plan {

// Converts "[ADDRESS:][HOST_PORT:]PORT[-PORT][/PROTOCOL]" to the keys of an image config's ExposedPorts.
// For example, "8000-8001/UDP" gives "8000/udp" and "8001/udp". The host's address and port are ignored.
// Throws an input error for any other text.
std::vector<std::string> parse_ports(std::string_view text);

// Throws an input error unless `text` is the name of a Linux signal, or a number other than 0.
// A name may be in any letter case, and may lack its "SIG" prefix.
void validate_signal(std::string_view text);

}  // namespace slipway::plan
