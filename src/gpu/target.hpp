#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace slipway::gpu {

enum class Vendor { Nvidia, Amd };

// "cuda" or "rocm".
const char* toolkit_of(Vendor vendor);

// What a compiler is asked to make code for.
struct Target {
  Vendor vendor = Vendor::Nvidia;
  std::string processor;  // sm_90, gfx90a
  std::string variant;    // "a" or "f"; or features, such as ":xnack-"
  bool ptx = false;

  // A product or a target, in any letter case. Anything else is an input error with a suggestion.
  static Target parse(std::string_view text);

  std::string name() const { return processor + variant; }
  std::string str() const { return name() + (ptx ? "+PTX" : ""); }
  int sm() const;  // 90; for NVIDIA only
  auto operator<=>(const Target&) const = default;
};

// Separated by commas, semicolons or blanks. Each target is given once, in the order of the text.
std::vector<Target> parse_targets(std::string_view text);

// Why this version of the vendor's toolkit cannot compile for the target, such as "it needs CUDA 12.8 or
// later".
std::optional<std::string> toolkit_objection(const Target& target, std::string_view version);

// Every processor that is known, oldest first.
std::vector<Target> known_targets(Vendor vendor);

}  // namespace slipway::gpu
