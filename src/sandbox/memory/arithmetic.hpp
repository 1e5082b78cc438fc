#pragma once

// Arithmetic on amounts of memory, which are unsigned numbers of bytes.

#include <algorithm>
#include <cstdint>

namespace slipway::sandbox {

// Returns `amount - deduction`, or 0 if the deduction is the larger number.
inline uint64_t subtract_or_zero(uint64_t amount, uint64_t deduction) {
  return amount - std::min(amount, deduction);
}

// Returns `bytes * fraction`, rounded down.
inline uint64_t fraction_of(uint64_t bytes, double fraction) {
  return static_cast<uint64_t>(static_cast<double>(bytes) * fraction);
}

}  // namespace slipway::sandbox
