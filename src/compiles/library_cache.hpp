#pragma once

// Reads /etc/ld.so.cache, in which glibc's dynamic loader looks up a library's path by the library's name.
//
// The file changes whenever any library is installed. A compile depends only on the entries for the libraries
// that the compiler has loaded.

#include <string>
#include <string_view>

namespace slipway::compiles {

constexpr const char* kLibraryCachePath = "/etc/ld.so.cache";

// Returns the paths that `cache` lists for the library `name`, in order, with one path a line.
// For a cache of an unknown format, returns the digest of the whole cache.
std::string paths_in_library_cache(std::string_view cache, std::string_view name);

}  // namespace slipway::compiles
