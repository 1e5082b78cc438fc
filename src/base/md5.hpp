#pragma once

// MD5, for the formats of other programs that record such a checksum. Slipway itself trusts only SHA-256.

#include <string>

#include "base/stream.hpp"

namespace slipway {

// Reads `data` to its end, and returns the 16 raw bytes of the checksum.
std::string md5_of(Reader& data);

}  // namespace slipway
