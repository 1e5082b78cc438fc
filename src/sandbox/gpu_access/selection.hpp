#pragma once

// The parsed value of `slipway run --gpus`, which says which of the host's GPUs a container gets.

#include <optional>
#include <string>
#include <vector>

namespace slipway::sandbox {

// Selects GPUs by count or by name. If neither member is set, all GPUs are selected.
struct GpuSelection {
  // Selects the first `count` GPUs.
  std::optional<size_t> count;
  // Selects GPUs by index ("0"), by UUID, or by qualified CDI name ("nvidia.com/gpu=0").
  std::vector<std::string> names;

  static GpuSelection all() { return {}; }
  // Throws an input error if the flag is malformed.
  static GpuSelection parse(const std::string& gpus_flag);

  bool has_name(const std::string& name) const;
  // Whether the GPU at position `index`, which is called `name`, is selected.
  bool includes(size_t index, const std::string& name) const;
  // How many GPUs must be found to satisfy the selection. The result is at least 1.
  size_t minimum_count() const;
};

}  // namespace slipway::sandbox
