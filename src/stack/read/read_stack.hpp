#pragma once

#include "stack/stack.hpp"

namespace slipway::stack {

// `pinned` are the built-in recipes as a lock holds them. Whatever is wrong is an input error with a place.
Stack read_stack(const fs::path& file, const std::map<std::string, Files>& pinned);

// The Python that a bootstrapped base has; empty if that is not known.
std::string python_of_suite(const std::string& suite);

}  // namespace slipway::stack
