#pragma once

#include <optional>
#include <vector>

#include "base/fd.hpp"

namespace slipway::sandbox {

// This process's place in one hierarchy of control groups. Slipway only reads them.
struct Cgroup {
  fs::path top;        // where the hierarchy is mounted
  fs::path directory;  // inside a container that has no namespace for them, this is the top

  // It and all above it.
  std::vector<fs::path> ancestry() const;
};

// Those of version 1 for memory and processors, or the one of version 2.
std::vector<Cgroup> own_cgroups();

// The nth number of a small file of the kernel; unset for "max", -1 or no file.
std::optional<uint64_t> number_in(const fs::path& file, size_t nth = 0);
// The number after `name` at the start of a line of such a file.
std::optional<uint64_t> number_named(const fs::path& file, const std::string& name);
// Empty if it cannot be read, as when its process is gone.
std::string read_kernel_file(const fs::path& file);

}  // namespace slipway::sandbox
