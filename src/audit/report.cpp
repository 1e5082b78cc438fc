// Summarises the report of an image audit: gives each package a verdict for each GPU (native, ptx, jit,
// unknown or missing), and counts the findings. A package's verdict combines those of its code units, which
// are mostly its files with GPU code.

#include "audit/report.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "base/units.hpp"
#include "gpu/processor_names.hpp"

namespace slipway::audit {
namespace {

// NVIDIA code counts only for the processor that it names, although later GPUs may run the code too.
// AMD code can name a family such as gfx11-generic, and counts for every member of the family.
bool is_compiled_for(const gpu::Code& code, const gpu::Target& target) {
  if (target.vendor == gpu::Vendor::Nvidia) return code.target.processor == target.processor;
  return code.on(target) != gpu::Verdict::Missing;
}

bool any_unit_is_compiled_for(const std::vector<CodeUnit>& units, const gpu::Target& target) {
  for (const CodeUnit& unit : units) {
    for (const auto& [code, amount] : unit.code.entries) {
      if (is_compiled_for(code, target)) return true;
    }
  }
  return false;
}

}  // namespace

// Verdicts are ordered from best to worst. So in this file, std::min picks the better of two verdicts, and
// std::max picks the worse.
gpu::Verdict CodeUnit::verdict_for(const gpu::Target& gpu) const {
  const gpu::Verdict verdict = code.on(gpu);
  const bool can_compile = compiles_at_run_time && (!jit_vendor || *jit_vendor == gpu.vendor);
  const auto is_this_gpu = [&](const gpu::Target& listed) { return listed.processor == gpu.processor; };
  const bool is_listed = jit_gpus.empty() || std::ranges::any_of(jit_gpus, is_this_gpu);
  if (can_compile && is_listed) return std::min(verdict, gpu::Verdict::Jit);
  return verdict;
}

bool CodeUnit::is_named_after_a_gpu() const {
  static const RE2 pattern(R"((?:sm_?|gfx)\d\d)");
  return RE2::PartialMatch(path, pattern);
}

std::string Driver::str() const {
  if (vendor == gpu::Vendor::Amd) return format_version(version);
  std::vector<std::string> components;
  for (const int number : version) components.push_back(fmt::format("{:02}", number));
  return join(components, ".");
}

bool DriverNeed::is_met_by(const Version& host_driver) const {
  if (is_lower_bound) return first_components(host_driver, 1) > first_components(driver.version, 1);
  return host_driver >= first_components(driver.version, host_driver.size());
}

std::vector<gpu::Target> Report::candidate_gpus(gpu::Vendor vendor) const {
  std::set<gpu::Target> unknown_targets;
  for (const CodeUnit& unit : units) {
    for (const auto& [code, amount] : unit.code.entries) {
      if (code.target.vendor != vendor || code.target.is_known()) continue;
      const std::string& name = code.target.processor;
      if (gpu::is_nvidia_processor_name(name) || gpu::parse_amd_processor_name(name)) {
        unknown_targets.insert({.vendor = vendor, .processor = name});
      }
    }
  }

  std::vector<gpu::Target> targets = gpu::known_targets(vendor);
  targets.insert(targets.end(), unknown_targets.begin(), unknown_targets.end());
  return targets;
}

std::vector<gpu::Target> Report::displayed_gpus() const {
  if (!gpus.empty()) return gpus;

  std::vector<gpu::Target> targets;
  for (const gpu::Vendor vendor : {gpu::Vendor::Nvidia, gpu::Vendor::Amd}) {
    for (const gpu::Target& target : candidate_gpus(vendor)) {
      if (any_unit_is_compiled_for(units, target)) targets.push_back(target);
    }
  }
  return targets;
}

VerdictTable Report::verdicts_by_package(const std::vector<gpu::Target>& targets) const {
  using VerdictsByGroup = std::map<std::string, std::vector<gpu::Verdict>>;
  std::map<std::string, VerdictsByGroup> groups_by_package;
  for (const CodeUnit& unit : units) {
    if (unit.is_kernel_free()) continue;
    std::vector<gpu::Verdict>& best = groups_by_package[unit.package][unit.group];
    best.resize(targets.size(), gpu::Verdict::Missing);
    for (size_t i = 0; i < targets.size(); ++i) best[i] = std::min(best[i], unit.verdict_for(targets[i]));
  }

  // The worst group of a package's units decides. For example, librocblas.so is useless without its separate
  // directory of GPU kernels.
  VerdictTable table;
  for (const auto& [package, groups] : groups_by_package) {
    std::vector<gpu::Verdict> worst(targets.size(), gpu::Verdict::Native);
    for (const auto& [group, verdicts] : groups) {
      for (size_t i = 0; i < targets.size(); ++i) worst[i] = std::max(worst[i], verdicts[i]);
    }
    table.emplace(package, std::move(worst));
  }
  return table;
}

std::string Report::coverage_summary() const {
  std::vector<std::string> names;
  for (const gpu::Target& target : supported_gpus) names.push_back(target.name());

  std::string summary = "No GPU is served by every package.";
  if (!names.empty()) summary = "Every package serves " + join(names, ", ") + ".";

  summary += " GPU code takes " + format_size(gpu_code_bytes);
  if (!gpus.empty()) {
    summary += ", of which " + format_size(bytes_for_other_gpus) + " is for GPUs that were not asked for";
  }
  return summary + ".";
}

std::string Report::oldest_driver() const {
  if (driver_needs.empty()) return "";
  return driver_needs.front().driver.str();
}

std::string Report::processor_level() const {
  if (x86_level == 0) return "";
  return "x86-64-v" + std::to_string(x86_level);
}

size_t Report::count(Severity severity) const {
  return std::ranges::count(findings, severity, &Finding::severity);
}

std::string Report::finding_counts() const {
  std::vector<std::string> phrases;
  for (const Severity severity : {Severity::Error, Severity::Warning, Severity::Note}) {
    const size_t finding_count = count(severity);
    std::string phrase = std::to_string(finding_count) + " " + name_of(severity);
    if (finding_count != 1) phrase += "s";
    phrases.push_back(std::move(phrase));
  }
  return join(phrases, ", ");
}

}  // namespace slipway::audit
