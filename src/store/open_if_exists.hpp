#pragma once

// Opens a file that another process may remove at any time, so that a separate test for the file's existence
// would not do.

#include <fcntl.h>

#include <cerrno>
#include <optional>

#include "base/error.hpp"
#include "base/fd.hpp"

namespace slipway::store {

// Opens the file for reading. Returns nullopt if the file does not exist, and throws for any other failure.
inline std::optional<Fd> open_if_exists(const fs::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor >= 0) return Fd(descriptor, path.string());
  if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
  throw os_error("open " + path.string());
}

}  // namespace slipway::store
