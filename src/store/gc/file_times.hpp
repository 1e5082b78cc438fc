#pragma once

// Reads file times for the garbage collector, in nanoseconds since 1970. A file may vanish while the
// collector lists a directory, so a missing file is no error, and has the time 0.

#include <sys/stat.h>

#include <cstdint>

#include "base/fd.hpp"
#include "base/units.hpp"

namespace slipway::store {

inline int64_t mtime_or_zero(const fs::path& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return 0;
  return to_nanoseconds(status.st_mtim);
}

// Rounded down to a whole second.
inline int64_t ctime_or_zero(const fs::path& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return 0;
  return status.st_ctim.tv_sec * kNanosecondsPerSecond;
}

}  // namespace slipway::store
