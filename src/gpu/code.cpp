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
// LTO code follows the rules for PTX. A Tegra processor, as in a Jetson board, is a family of its own.
//
// AMD code runs only on the processor that it was compiled for, unless its target is generic. The code may
// also require a feature to be on or off, as in gfx90a:xnack+. A feature that is not named may be either.

#include "gpu/code.hpp"

#include <algorithm>
#include <iterator>

#include "base/text.hpp"
#include "gpu/processor_names.hpp"
#include "gpu/processors.hpp"

namespace slipway::gpu {
namespace {

// Bounds the memory that a crafted file can make a CodeList use.
constexpr size_t kMaxCodeListEntries = 1000;

int nvidia_major(const Target& target) { return target.sm() / 10; }

Verdict verdict_for_form(Code::Form form) {
  return form == Code::Form::Machine ? Verdict::Native : Verdict::Ptx;
}

// `gpu` has the major version of `code`, and a higher minor version. One of the two is a Tegra processor.
Verdict verdict_across_tegra(const Target& gpu) {
  // From CUDA 13.2 on, Orin runs the code for other Arm systems. Older releases need code for Orin itself.
  if (gpu.processor == "sm_87") return Verdict::Unknown;
  return Verdict::Missing;
}

Verdict nvidia_verdict(const Code& code, const Target& gpu) {
  if (gpu.sm() == code.target.sm()) return verdict_for_form(code.form);
  if (gpu.sm() < code.target.sm() || code.target.variant == "a") return Verdict::Missing;

  const bool is_portable = code.form != Code::Form::Machine && code.target.variant.empty();
  if (is_portable) return Verdict::Ptx;
  if (nvidia_major(gpu) != nvidia_major(code.target)) return Verdict::Missing;
  if (is_tegra(gpu.processor) || is_tegra(code.target.processor)) return verdict_across_tegra(gpu);

  // If the code is really for an "a" target, a later member of the family cannot run the code.
  if (code.target.variant == Code::kUnknownVariant) return Verdict::Unknown;
  return verdict_for_form(code.form);
}

// Returns Verdict::Native if code for a generic target runs on `gpu`.
Verdict generic_target_verdict(const Target& generic, const AmdVersion& generic_version, const Target& gpu) {
  const GenericTarget* known_generic = find_generic_target(generic.processor);
  if (known_generic != nullptr && gpu.is_known()) {
    const bool is_member = std::ranges::count(split(known_generic->members, ' '), gpu.processor) > 0;
    return is_member ? Verdict::Native : Verdict::Missing;
  }

  // The numbers only hint at the members: gfx11-generic leaves out gfx1170, and gfx9-4-generic has gfx950.
  const std::optional<AmdVersion> gpu_version = parse_amd_processor_name(gpu.processor);
  const bool may_be_member = gpu_version && gpu_version->major == generic_version.major &&
                             gpu_version->minor >= generic_version.minor;
  return may_be_member ? Verdict::Unknown : Verdict::Missing;
}

// Returns Verdict::Native if code for the processor of `target` runs on `gpu`. Features are not compared.
Verdict amd_processor_verdict(const Target& target, const Target& gpu) {
  // In a family name such as gfx11xx, an "x" stands for any character.
  const auto matches = [](char pattern, char actual) { return pattern == actual || pattern == 'x'; };
  if (std::ranges::equal(target.processor, gpu.processor, matches)) return Verdict::Native;

  const std::optional<AmdVersion> generic_version = parse_amd_generic_name(target.processor);
  if (!generic_version) return Verdict::Missing;
  return generic_target_verdict(target, *generic_version, gpu);
}

Verdict amd_verdict(const Code& code, const Target& gpu) {
  // SPIR-V is AMD's counterpart of PTX, and is compiled at load time for any processor.
  if (code.target.processor == "amdgcnspirv") return Verdict::Ptx;
  const Verdict processor_verdict = amd_processor_verdict(code.target, gpu);
  if (processor_verdict == Verdict::Missing) return Verdict::Missing;

  const auto gpu_names = [&](const std::string& text) { return gpu.variant.find(text) != std::string::npos; };
  Verdict verdict = std::max(processor_verdict, verdict_for_form(code.form));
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

  Verdict worst = Verdict::Native;
  for (const Target& member : members_of(gpu)) worst = std::max(worst, amd_verdict(*this, member));
  return worst;
}

void CodeList::add(const Code& code, uint64_t bytes, uint64_t count, const Version& version) {
  if (entries.size() >= kMaxCodeListEntries && !entries.contains(code)) {
    unreadable = code.target.vendor;
    return;
  }

  has_kernels = true;
  Amount& amount = entries[code];
  amount.bytes += bytes;
  amount.count += count;
  if (amount.version < version) amount.version = version;
}

void CodeList::add(const CodeList& other) {
  // Adding an entry sets has_kernels, so the right value is computed first and restored afterwards.
  const bool either_has_kernels = has_kernels || other.has_kernels;
  for (const auto& [code, amount] : other.entries) add(code, amount.bytes, amount.count, amount.version);
  has_kernels = either_has_kernels;

  for (const auto& [kinds, version] : other.fatbins_with_ptx) {
    if (fatbins_with_ptx.size() < kMaxCodeListEntries)
      fatbins_with_ptx[kinds] = std::max(fatbins_with_ptx[kinds], version);
  }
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
  Verdict worst = Verdict::Native;
  for (const Target& member : members_of(gpu)) {
    Verdict best = Verdict::Missing;
    if (unreadable == member.vendor) best = Verdict::Unknown;
    for (const auto& [code, amount] : entries) best = std::min(best, code.on(member));
    worst = std::max(worst, best);
  }
  return worst;
}

uint64_t CodeList::bytes_unusable_on(const std::vector<Target>& gpus) const {
  std::vector<Target> members;
  for (const Target& gpu : gpus) std::ranges::copy(members_of(gpu), std::back_inserter(members));
  const auto runs_on_none = [&](const Code& code) {
    return std::ranges::all_of(members, [&](const Target& gpu) { return code.on(gpu) == Verdict::Missing; });
  };

  uint64_t bytes = 0;
  for (const auto& [code, amount] : entries) {
    if (runs_on_none(code)) bytes += amount.bytes;
  }
  return bytes;
}

void scale_sizes(CodeList& code, uint64_t old_total, uint64_t new_total) {
  for (auto& [kind, amount] : code.entries) {
    const double share = static_cast<double>(amount.bytes) / static_cast<double>(old_total);
    amount.bytes = static_cast<uint64_t>(std::min(1.0, share) * static_cast<double>(new_total));
  }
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
