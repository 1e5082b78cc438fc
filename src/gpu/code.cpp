// Decides which compiled GPU code runs on which GPU, and keeps the list of the code that was found in a file.
//
// NVIDIA numbers a processor as 10 * major + minor. Processors with equal major versions form a family.
//
//   Code                         Runs on
//   cubin or PTX for sm_90a      exactly that processor
//   cubin or PTX for sm_100f     that processor, and the later members of its family
//   cubin for plain sm_80        that processor, and the later members of its family
//   PTX for plain sm_80          that processor, and every later processor
//
// LTO code follows the rules for PTX.
//
// AMD code runs only on the processor that it was compiled for, unless its target is generic. The code may
// also require a feature to be on or off, as in gfx90a:xnack+. A feature that is not named may be either.

#include "gpu/code.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace slipway::gpu {
namespace {

// Bounds the memory that a crafted file can make a CodeList use.
constexpr size_t kMaxCodeListEntries = 1000;

int nvidia_family(const Target& target) { return target.sm() / 10; }

Verdict verdict_for_form(Code::Form form) {
  return form == Code::Form::Machine ? Verdict::Native : Verdict::Ptx;
}

bool is_nvidia_compatible(const Code& code, const Target& gpu) {
  if (code.target.variant == "a") return gpu.sm() == code.target.sm();
  if (gpu.sm() < code.target.sm()) return false;

  const bool is_portable = code.form != Code::Form::Machine && code.target.variant.empty();
  return is_portable || nvidia_family(gpu) == nvidia_family(code.target);
}

Verdict nvidia_verdict(const Code& code, const Target& gpu) {
  if (!is_nvidia_compatible(code, gpu)) return Verdict::Missing;

  // If the code is really for an "a" target, a later member of the family cannot run the code.
  const bool may_be_too_specific = code.target.variant == Code::kUnknownVariant;
  if (may_be_too_specific && gpu.sm() != code.target.sm()) return Verdict::Unknown;
  return verdict_for_form(code.form);
}

bool amd_processor_matches(const std::string& code_processor, const std::string& gpu_processor) {
  static const std::map<std::string, std::string> kMembersOfGenericTargets{
      {"gfx9-generic", "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"},
      {"gfx9-4-generic", "gfx940 gfx941 gfx942 gfx950"},
      {"gfx10-1-generic", "gfx1010 gfx1011 gfx1012 gfx1013"},
      {"gfx10-3-generic", "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036"},
      {"gfx11-generic", "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153"},
      {"gfx12-generic", "gfx1200 gfx1201"}};
  const auto generic = kMembersOfGenericTargets.find(code_processor);
  if (generic != kMembersOfGenericTargets.end()) {
    const std::vector<std::string> members = split(generic->second, ' ');
    return std::ranges::count(members, gpu_processor) > 0;
  }

  // In a family name such as gfx11xx, an "x" stands for any character.
  const auto matches = [](char pattern, char actual) { return pattern == actual || pattern == 'x'; };
  return std::ranges::equal(code_processor, gpu_processor, matches);
}

Verdict amd_verdict(const Code& code, const Target& gpu) {
  // SPIR-V is AMD's counterpart of PTX, and is compiled at load time for any processor.
  if (code.target.processor == "amdgcnspirv") return Verdict::Ptx;
  if (!amd_processor_matches(code.target.processor, gpu.processor)) return Verdict::Missing;

  const auto gpu_names = [&](const std::string& text) { return gpu.variant.find(text) != std::string::npos; };
  Verdict verdict = verdict_for_form(code.form);
  // A setting is the name of a feature and a sign, such as "xnack+".
  for (const std::string& setting : split(code.target.variant, ':')) {
    if (setting.empty() || gpu_names(setting)) continue;

    const std::string feature = setting.substr(0, setting.size() - 1);
    const bool gpu_has_opposite_setting = gpu_names(feature);
    if (gpu_has_opposite_setting) return Verdict::Missing;

    // By default, a GPU runs with XNACK off and with ECC on.
    const bool is_default_setting = setting == "xnack-" || setting == "sramecc+";
    if (!is_default_setting) verdict = Verdict::Unknown;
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
  if (target.variant == kUnknownVariant) return target.processor;
  return target.name();
}

Verdict Code::on(const Target& gpu) const {
  if (gpu.vendor != target.vendor) return Verdict::Missing;
  if (gpu.vendor == Vendor::Nvidia) return nvidia_verdict(*this, gpu);
  return amd_verdict(*this, gpu);
}

void CodeList::add(const Code& code, uint64_t bytes, uint64_t count) {
  if (entries.size() >= kMaxCodeListEntries && !entries.contains(code)) {
    unreadable = code.target.vendor;
    return;
  }

  has_kernels = true;
  Amount& amount = entries[code];
  amount.bytes += bytes;
  amount.count += count;
}

void CodeList::add(const CodeList& other) {
  // Adding an entry sets has_kernels, so the right value is computed first and restored afterwards.
  const bool either_has_kernels = has_kernels || other.has_kernels;
  for (const auto& [code, amount] : other.entries) add(code, amount.bytes, amount.count);
  has_kernels = either_has_kernels;

  if (other.unreadable) unreadable = other.unreadable;
}

bool CodeList::has(Vendor vendor) const {
  if (unreadable == vendor) return true;
  for (const auto& [code, amount] : entries) {
    if (code.target.vendor == vendor) return true;
  }
  return false;
}

Verdict CodeList::on(const Target& gpu) const {
  Verdict best = Verdict::Missing;
  if (unreadable == gpu.vendor) best = Verdict::Unknown;
  for (const auto& [code, amount] : entries) best = std::min(best, code.on(gpu));
  return best;
}

uint64_t CodeList::bytes_unusable_on(const std::vector<Target>& gpus) const {
  const auto runs_on_none = [&](const Code& code) {
    return std::ranges::all_of(gpus, [&](const Target& gpu) { return code.on(gpu) == Verdict::Missing; });
  };

  uint64_t bytes = 0;
  for (const auto& [code, amount] : entries) {
    if (runs_on_none(code)) bytes += amount.bytes;
  }
  return bytes;
}

Target amd_target(std::string_view text) {
  // File names put a hyphen before a feature, where target ids put a colon.
  std::string id = replace_all(text, "-xnack", ":xnack");
  id = replace_all(id, "-sramecc", ":sramecc");

  const size_t features_start = std::min(id.size(), id.find(':'));
  return {
      .vendor = Vendor::Amd, .processor = id.substr(0, features_start), .variant = id.substr(features_start)};
}

}  // namespace slipway::gpu
