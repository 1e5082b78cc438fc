#pragma once

// Compares a cached output with a freshly compiled output, for --verify-compiles.

#include <string_view>

#include "compiles/renaming.hpp"

namespace slipway::compiles {

// `cached` is the output at `path`, after `renaming` was applied to it.
//
// Usually the bytes must be equal. But a compiler orders its string tables by the strings' hashes, so a
// random name in such a table moves other strings. Then only the sections that a program loads are compared.
bool is_same_output(std::string_view path, std::string_view cached, std::string_view fresh,
                    const Renaming& renaming);

}  // namespace slipway::compiles
