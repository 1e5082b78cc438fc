#pragma once

// GPU compile targets, and the names by which users ask for them.
//
// A user may name a product (h100, mi300x), a processor (sm_90, gfx942) or a compute capability (9.0).
// Each of these names is parsed into a Target. A processor need not be in Slipway's table, as long as its
// name is well-formed, so that a new GPU needs no new Slipway.

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace slipway::gpu {

enum class Vendor { Nvidia, Amd };

// The name of the vendor's toolkit: "cuda" or "rocm".
const char* toolkit_name(Vendor vendor);

// A GPU architecture that a compiler can generate code for.
struct Target {
  Vendor vendor = Vendor::Nvidia;
  // Such as "sm_90", "gfx90a" or "gfx11-generic".
  std::string processor;
  // For NVIDIA: "a" (architecture-specific), "f" (family-specific) or empty.
  // For AMD: the target features, each with its colon, such as ":sramecc+:xnack-".
  std::string variant;
  // Whether PTX is wanted in addition to machine code. Always false for AMD.
  bool ptx = false;

  // Parses the name of a product or of a target, in any letter case. A "+PTX" suffix sets `ptx`.
  // Throws an input error that suggests a similar name, unless the name is known or well-formed.
  static Target parse(std::string_view text);

  // Such as "sm_90a".
  std::string name() const { return processor + variant; }
  // Such as "sm_90a+PTX". parse() accepts this form.
  std::string str() const { return name() + (ptx ? "+PTX" : ""); }
  // The number of an NVIDIA processor: 90 for sm_90. Meaningless for AMD.
  int sm() const;
  // The GPU that the target stands for. NVIDIA's variant, such as the "a" of sm_90a, is a property of code,
  // and is dropped. AMD's variant, such as "xnack+", is a mode of the device, and is kept.
  Target device() const;
  // Whether the processor or the generic target is in Slipway's table.
  bool is_known() const;

  auto operator<=>(const Target&) const = default;
};

// Parses a list of names that are separated by commas, semicolons or whitespace.
// The result keeps the order of the list, and has no duplicates.
std::vector<Target> parse_targets(std::string_view text);

// The warning for a target that is not known. `consequence` says what Slipway does all the same.
Warning unknown_target_warning(const Target& target, const std::string& consequence);

// The GPUs that `target` stands for. For a known generic target such as gfx11-generic, these are the members
// that ROCm still supports. Any other target stands for itself.
std::vector<Target> members_of(const Target& target);

// Explains why `version` of the vendor's toolkit cannot compile for `target`, as in "it needs CUDA 12.8 or
// later". Returns nullopt if the toolkit supports the target, or if the version or the target is unknown.
std::optional<std::string> why_toolkit_cannot_compile(const Target& target, std::string_view version);

// Returns a target for each known processor of `vendor`, from the oldest to the newest.
// Generic targets are not included.
std::vector<Target> known_targets(Vendor vendor);

}  // namespace slipway::gpu
