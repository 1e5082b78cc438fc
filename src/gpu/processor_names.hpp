#pragma once

// The forms of processors' names. A name with the right form is "well-formed", whether or not such a
// processor exists.

#include <optional>
#include <string_view>

namespace slipway::gpu {

// The numbers in the name of an AMD processor: 9 and 4 for gfx942, or 11 and 5 for gfx1151.
struct AmdVersion {
  int major = 0;
  std::optional<int> minor;  // unset for a generic target such as gfx11-generic
};

// Returns nullopt unless `name` has the form of gfx90a or gfx1151.
std::optional<AmdVersion> parse_amd_processor_name(std::string_view name);

// Returns nullopt unless `name` has the form of gfx11-generic or gfx10-3-generic.
std::optional<AmdVersion> parse_amd_generic_name(std::string_view name);

// Whether `name` has the form of sm_90 or sm_120.
bool is_nvidia_processor_name(std::string_view name);

}  // namespace slipway::gpu
