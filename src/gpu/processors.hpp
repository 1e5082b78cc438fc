#pragma once

// The table of GPU processors that Slipway knows. A processor that is not in the table can still be named and
// compiled for. A row adds product names, and the check of the toolkit's version.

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

// An AMD target whose code runs on several processors.
struct GenericTarget {
  // Such as "gfx11-generic".
  std::string name;
  // The processors that run the code, separated by spaces.
  std::string members;
};

// NVIDIA's processors and then AMD's, each from the oldest to the newest.
const std::vector<Processor>& known_processors();

// Returns null if no processor has this name.
const Processor* find_processor(std::string_view name);

const std::vector<GenericTarget>& known_generic_targets();

// Returns null if no generic target has this name.
const GenericTarget* find_generic_target(std::string_view name);

// Whether the processor is the GPU of a Tegra chip, as in a Jetson board.
bool is_tegra(std::string_view name);

}  // namespace slipway::gpu
