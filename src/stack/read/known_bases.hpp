#pragma once

// What can be told about a base image from its name alone, without downloading the image.

#include <string>

#include "stack/stack.hpp"

namespace slipway::stack {

// The version of Python that a Debian suite provides, such as "3.11". Empty if the version is not known.
std::string python_of_suite(const std::string& suite);

// The likely version of the base's glibc. Locking replaces the guess if it can read the base's files.
std::string guess_glibc(const Base& base);

// The toolkit version in the tag of a vendor's image, such as nvidia/cuda:12.4.1-devel-ubuntu22.04 or
// rocm/dev-ubuntu-22.04:7.2.3-complete. Empty for any other base.
std::string guess_toolkit_version(const Base& base, gpu::Vendor vendor);

}  // namespace slipway::stack
