#pragma once

// Carries out `slipway lock`: locks every combination of a stack's matrix, for every platform of the lock.

#include <optional>
#include <vector>

#include "driver/stack_file.hpp"

namespace slipway::driver {

// A lock keeps the platforms that it has. Unless it is dropped, the host's platform is added too.
struct PlatformChanges {
  std::vector<image::Platform> added;
  std::vector<image::Platform> dropped;
};

struct LockReport {
  bool is_written = false;
  std::vector<std::string> changes;  // a line for each pin that has changed in a part that existed
  std::vector<Warning> warnings;
  // The first part that could not be locked. Such a part keeps its old entries, and the other parts are
  // saved.
  std::optional<Error> failure;
};

LockReport lock_all_parts(StackFile& file, const PlatformChanges& platforms,
                          const stack::LockOptions& options);

}  // namespace slipway::driver
