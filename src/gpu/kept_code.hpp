#pragma once

// Decides which GPU code must stay when an image is slimmed for some GPUs.
// The rule is more generous than Code::on(): code stays unless none of the GPUs can possibly use the code.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gpu/code.hpp"

namespace slipway::gpu {

class KeptCode {
 public:
  explicit KeptCode(const std::vector<Target>& gpus);

  bool keeps(const Code& code) const;
  // Equal for two objects that keep the same code, however the GPUs were ordered and spelt.
  std::vector<std::string> key() const;

 private:
  void add(const Target& gpu);

  std::set<Target> gpus_;  // with the GPUs whose code a named GPU may borrow
};

// The GPU that a value of HSA_OVERRIDE_GFX_VERSION makes ROCm see, such as gfx1030 for "10.3.0".
std::optional<Target> amd_override_target(std::string_view version);

}  // namespace slipway::gpu
