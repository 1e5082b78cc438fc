// Decides which GPU code some GPUs might use.

#include "gpu/kept_code.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "gpu/processor_names.hpp"

namespace slipway::gpu {
namespace {

// Some processors load code that was compiled for a relative. Each list is separated by spaces.
struct Borrowing {
  const char* borrowers;
  const char* lenders;
};

constexpr const char* kGfx103x = "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036";
constexpr Borrowing kBorrowings[] = {
    // The ROCm of Debian and of Gentoo falls back on such code.
    {.borrowers = "gfx900 gfx902 gfx906 gfx909 gfx90c", .lenders = "gfx900 gfx902 gfx909 gfx90c"},
    {.borrowers = "gfx1011 gfx1012 gfx1013", .lenders = "gfx1010"},
    {.borrowers = kGfx103x, .lenders = kGfx103x},
    // CUDA 13 renamed Thor's processor.
    {.borrowers = "sm_101 sm_110", .lenders = "sm_101 sm_110"},
};

// A name such as "gfx94X" stands for processors that cannot be told from the name.
bool has_understood_target(const Code& code) {
  if (code.target.vendor == Vendor::Nvidia) return is_nvidia_processor_name(code.target.processor);

  std::string_view numbers = code.target.processor;
  if (!consume_prefix(numbers, "gfx")) return false;
  const std::string example = "gfx" + replace_all(numbers, "x", "0");  // gfx11xx is a family
  return parse_amd_processor_name(example) || parse_amd_generic_name(example);
}

}  // namespace

KeptCode::KeptCode(const std::vector<Target>& gpus) {
  for (const Target& named : gpus) {
    for (const Target& member : members_of(named)) add(member);
  }
}

void KeptCode::add(const Target& gpu) {
  const Target device = gpu.device();
  gpus_.insert(device);

  for (const Borrowing& borrowing : kBorrowings) {
    if (std::ranges::count(split(borrowing.borrowers, ' '), gpu.processor) == 0) continue;
    for (const std::string& lender : split(borrowing.lenders, ' ')) {
      gpus_.insert({.vendor = gpu.vendor, .processor = lender, .variant = device.variant});
    }
  }
}

bool KeptCode::keeps(const Code& code) const {
  // NVIDIA does not say for which GPUs its linker accepts LTO code.
  if (code.form == Code::Form::Lto || !has_understood_target(code)) return true;
  return std::ranges::any_of(gpus_, [&](const Target& gpu) { return code.on(gpu) != Verdict::Missing; });
}

std::vector<std::string> KeptCode::key() const {
  std::vector<std::string> names;
  for (const Target& gpu : gpus_) names.push_back(gpu.name());
  return names;
}

std::optional<Target> amd_override_target(std::string_view version) {
  const std::optional<Version> numbers = parse_version(version);
  if (!numbers || numbers->size() != 3) return std::nullopt;
  return amd_target(fmt::format("gfx{}{}{:x}", numbers->at(0), numbers->at(1), numbers->at(2)));
}

}  // namespace slipway::gpu
