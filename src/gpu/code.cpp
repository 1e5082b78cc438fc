#include "gpu/code.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace slipway::gpu {
namespace {

Verdict on_nvidia(const Code& code, const Target& gpu) {
  const int made_for = code.target.sm();
  const std::string& variant = code.target.variant;
  const bool in_family = gpu.sm() / 10 == made_for / 10 && gpu.sm() >= made_for;
  const bool compiled_late = code.form != Code::Form::Machine;
  const bool fits = variant == "a"                     ? gpu.sm() == made_for
                    : compiled_late && variant.empty() ? gpu.sm() >= made_for
                                                       : in_family;
  if (!fits) return Verdict::Missing;
  if (variant == Code::kUnsureVariant && gpu.sm() != made_for) return Verdict::Unknown;
  return compiled_late ? Verdict::Ptx : Verdict::Native;
}

bool covers(const std::string& processor, const std::string& gpu) {
  static const std::map<std::string, std::string> kGeneric{
      {"gfx9-generic", "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"},
      {"gfx9-4-generic", "gfx940 gfx941 gfx942 gfx950"},
      {"gfx10-1-generic", "gfx1010 gfx1011 gfx1012 gfx1013"},
      {"gfx10-3-generic", "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036"},
      {"gfx11-generic", "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153"},
      {"gfx12-generic", "gfx1200 gfx1201"}};
  if (kGeneric.contains(processor)) return std::ranges::count(split(kGeneric.at(processor), ' '), gpu) > 0;
  return std::ranges::equal(processor, gpu,
                            [](char ours, char theirs) { return ours == theirs || ours == 'x'; });
}

Verdict on_amd(const Code& code, const Target& gpu) {
  if (code.target.processor == "amdgcnspirv") return Verdict::Ptx;
  if (!covers(code.target.processor, gpu.processor)) return Verdict::Missing;
  Verdict verdict = code.form == Code::Form::Machine ? Verdict::Native : Verdict::Ptx;
  for (const std::string& feature : split(code.target.variant, ':')) {
    if (feature.empty() || gpu.variant.find(feature) != std::string::npos) continue;
    if (gpu.variant.find(feature.substr(0, feature.size() - 1)) != std::string::npos) return Verdict::Missing;
    // Unless it is told otherwise, a GPU runs with XNACK off and with ECC on.
    if (feature != "xnack-" && feature != "sramecc+") verdict = Verdict::Unknown;
  }
  return verdict;
}

}  // namespace

const char* name_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::Native: return "native";
    case Verdict::Ptx: return "ptx";
    case Verdict::Jit: return "jit";
    case Verdict::Unknown: return "unknown";
    default: return "missing";
  }
}

std::string Code::target_name() const {
  return target.variant == kUnsureVariant ? target.processor : target.name();
}

Verdict Code::on(const Target& gpu) const {
  if (gpu.vendor != target.vendor) return Verdict::Missing;
  return gpu.vendor == Vendor::Nvidia ? on_nvidia(*this, gpu) : on_amd(*this, gpu);
}

void CodeList::add(const Code& code, uint64_t bytes, uint64_t count) {
  constexpr size_t kMostTargets = 1000;
  if (entries.size() >= kMostTargets && !entries.contains(code)) {
    unreadable = code.target.vendor;
    return;
  }
  has_kernels = true;
  entries[code].bytes += bytes;
  entries[code].count += count;
}

void CodeList::add(const CodeList& other) {
  const bool either_has_kernels = has_kernels || other.has_kernels;
  for (const auto& [code, amount] : other.entries) add(code, amount.bytes, amount.count);
  has_kernels = either_has_kernels;
  if (other.unreadable) unreadable = other.unreadable;
}

bool CodeList::has(Vendor vendor) const {
  return unreadable == vendor ||
         std::ranges::any_of(entries, [&](const auto& entry) { return entry.first.target.vendor == vendor; });
}

Verdict CodeList::on(const Target& gpu) const {
  Verdict best = unreadable == gpu.vendor ? Verdict::Unknown : Verdict::Missing;
  for (const auto& entry : entries) best = std::min(best, entry.first.on(gpu));
  return best;
}

uint64_t CodeList::bytes_for_others(const std::vector<Target>& gpus) const {
  uint64_t bytes = 0;
  for (const auto& entry : entries) {
    if (std::ranges::all_of(gpus, [&](const Target& gpu) { return entry.first.on(gpu) == Verdict::Missing; }))
      bytes += entry.second.bytes;
  }
  return bytes;
}

Target amd_target(std::string_view text) {
  const std::string plain = replace_all(replace_all(text, "-xnack", ":xnack"), "-sramecc", ":sramecc");
  const size_t colon = std::min(plain.size(), plain.find(':'));
  return {Vendor::Amd, plain.substr(0, colon), plain.substr(colon)};
}

}  // namespace slipway::gpu
