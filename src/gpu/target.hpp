#pragma once

// GPU compile targets, and the names by which users ask for them.
//
// A user may name a product (h100, mi300x), a processor (sm_90, gfx942) or a compute capability (9.0).
// Each of these names is parsed into a Target.

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace slipway::gpu {

enum class Vendor { Nvidia, Amd };

// The name of the vendor's toolkit: "cuda" or "rocm".
const char* toolkit_name(Vendor vendor);

// A GPU architecture that a compiler can generate code for.
struct Target {
  Vendor vendor = Vendor::Nvidia;
  // Such as "sm_90" or "gfx90a".
  std::string processor;
  // For NVIDIA: "a" (architecture-specific), "f" (family-specific) or empty.
  // For AMD: the target features, each with its colon, such as ":sramecc+:xnack-".
  std::string variant;
  // Whether PTX is wanted in addition to machine code. Always false for AMD.
  bool ptx = false;

  // Parses the name of a product or of a target, in any letter case. A "+PTX" suffix sets `ptx`.
  // Throws an input error that suggests a similar name if the name is unknown.
  static Target parse(std::string_view text);

  // Such as "sm_90a".
  std::string name() const { return processor + variant; }
  // Such as "sm_90a+PTX". parse() accepts this form.
  std::string str() const { return name() + (ptx ? "+PTX" : ""); }
  // The number of an NVIDIA processor: 90 for sm_90. Meaningless for AMD.
  int sm() const;

  auto operator<=>(const Target&) const = default;
};

// Parses a list of names that are separated by commas, semicolons or whitespace.
// The result keeps the order of the list, and has no duplicates.
std::vector<Target> parse_targets(std::string_view text);

// Explains why `version` of the vendor's toolkit cannot compile for `target`, as in "it needs CUDA 12.8 or
// later". Returns nullopt if the toolkit supports the target, or if the version or the target is unknown.
std::optional<std::string> why_toolkit_cannot_compile(const Target& target, std::string_view version);

// Returns a target for each known processor of `vendor`, from the oldest to the newest.
std::vector<Target> known_targets(Vendor vendor);

}  // namespace slipway::gpu
