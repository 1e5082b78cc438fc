#pragma once

// The table of GPU processors that Slipway knows. Support for a new GPU starts with a row in this table.

#include <string>
#include <string_view>
#include <vector>

namespace slipway::gpu {

struct Processor {
  // Such as "sm_90" or "gfx942".
  std::string name;
  // The first version of CUDA or ROCm that can compile for the processor.
  std::string added_in;
  // The first version that has dropped the processor. Empty if no version has.
  std::string removed_in;
  // The products that contain the processor, separated by spaces. Names are lower case, without hyphens.
  std::string products;
};

// NVIDIA's processors and then AMD's, each from the oldest to the newest.
const std::vector<Processor>& known_processors();

// Returns null if no processor has this name.
const Processor* find_processor(std::string_view name);

}  // namespace slipway::gpu
