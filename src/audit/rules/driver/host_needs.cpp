// The audit rules about the host: OldestDriver, DriverTooOld and ProcessorLevel.
// check_host_needs() is declared in audit/rules/rules.hpp, and Driver::parse() in audit/report.hpp.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "audit/knowledge/knowledge.hpp"
#include "audit/rules/driver/driver_needs.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

// NVIDIA's drivers have had three digits since 2007. AMD's have at most two.
constexpr int kFirstNvidiaDriver = 100;

std::string name_of_driver(const Driver& driver) {
  return (driver.vendor == gpu::Vendor::Nvidia ? "NVIDIA driver " : "amdgpu driver ") + driver.str();
}

std::string describe_need(const DriverNeed& need) {
  const char* form =
      need.is_lower_bound ? "{}, and needs a later driver than the {}" : "{}, and needs the {} or later";
  return fmt::format(fmt::runtime(form), need.cause, name_of_driver(need.driver));
}

// NVIDIA's package cuda-compat lets a data-centre GPU run newer code on an older kernel driver.
const Binary* find_compat_driver(const AuditContext& context, const DriverNeed& need) {
  for (const Binary* library : context.loader.binaries_named("libcuda.so.1")) {
    const std::string name = library->path.name();
    const Version version =
        leading_version(name.substr(std::min(name.size(), std::string_view("libcuda.so.").size())));
    if (library->path.str().find("/compat") != std::string::npos && !version.empty() &&
        need.is_met_by(version))
      return library;
  }
  return nullptr;
}

void report_unmet_need(AuditContext& context, const DriverNeed& need, const Driver& driver) {
  Finding finding{
      .rule = "DriverTooOld",
      .severity = Severity::Error,
      .message = fmt::format("{}, but the host has {}", describe_need(need), driver.str()),
      .remedy =
          "update the host's driver, or build with an older toolkit; machine code for the GPU needs no PTX",
      .path = need.path};
  if (need.is_partial) finding.severity = Severity::Warning;
  if (driver.vendor == gpu::Vendor::Amd) finding.remedy = "update the host's driver, or use an older ROCm";
  if (const Binary* compat =
          driver.vendor == gpu::Vendor::Nvidia ? find_compat_driver(context, need) : nullptr) {
    finding.severity = Severity::Warning;
    finding.remedy =
        "only on data-centre GPUs with a long-term driver can " + compat->path.str() + " take its place";
  }
  context.add_package_finding(need.package, std::move(finding));
}

void check_driver(AuditContext& context) {
  Report& report = context.report;
  report.driver_needs = find_driver_needs(context);

  // A vendor's first need is the most demanding. Many packages would repeat the same toolkit.
  std::set<gpu::Vendor> vendors;
  for (const DriverNeed& need : report.driver_needs) {
    const bool is_first = vendors.insert(need.driver.vendor).second;
    if (report.driver && report.driver->vendor == need.driver.vendor &&
        !need.is_met_by(report.driver->version)) {
      if (is_first || need.is_partial) report_unmet_need(context, need, *report.driver);
      continue;
    }
    if (!is_first) continue;
    context.add_package_finding(need.package,
                                {.rule = "OldestDriver",
                                 .severity = Severity::Note,
                                 .message = describe_need(need),
                                 .remedy = "to check a host's driver, give its version to --driver",
                                 .path = need.path});
  }
}

void check_processor(AuditContext& context) {
  // What each level of x86-64 adds, from level 2 on.
  constexpr std::array kFeatures{"SSE4.2", "AVX2, FMA and BMI2", "AVX-512"};
  constexpr int kLowestLevel = 2;

  std::map<std::string, std::pair<int, const Binary*>> highest_by_package;
  for (const Binary& binary : context.loader.binaries()) {
    const std::optional<ExecutableInfo>& executable = context.inventory.facts_of(*binary.node)->executable;
    // The loader takes a library from glibc-hwcaps only if the processor can run the library.
    if (!executable || executable->x86_level < kLowestLevel ||
        binary.path.str().find("/glibc-hwcaps/") != std::string::npos)
      continue;
    context.report.x86_level = std::max(context.report.x86_level, executable->x86_level);
    // A whole operating system may have one level, and is reported once.
    const bool is_of_system = context.packages.is_owned_by_os_package(binary.path);
    auto& highest = highest_by_package[is_of_system ? "" : context.packages.name_for(binary.path)];
    if (executable->x86_level > highest.first) highest = {executable->x86_level, &binary};
  }

  for (const auto& [package, highest] : highest_by_package) {
    const auto& [level, binary] = highest;
    context.add_finding({
        .rule = "ProcessorLevel",
        .severity = Severity::Note,
        .message = fmt::format("{} needs a processor of the level x86-64-v{}, with {}", binary->path.name(),
                               level, kFeatures.at(level - kLowestLevel)),
        .remedy = "for older processors, compile with a lower -march",
        .path = binary->path.str(),
    });
  }
}

}  // namespace

Driver Driver::parse(const std::string& text) {
  const auto bad_value = [&](const std::string& cause) {
    return Error(Fault::Input, "--driver " + quote(text) + " " + cause);
  };
  const std::optional<Version> version = parse_version(trim(text));
  if (!version)
    throw bad_value("is no version")
        .remedy("write NVIDIA's as in 580.65.06 or 580, and amdgpu's as in 6.4 or 30.10");
  if (version->front() >= kFirstNvidiaDriver) return {.vendor = gpu::Vendor::Nvidia, .version = *version};

  const DriverKnowledge& tables = knowledge().drivers;
  const Version release = first_components(*version, 2);
  if (tables.amdgpu.contains(release))
    return {.vendor = gpu::Vendor::Amd, .version = tables.amdgpu.at(release)};
  if (tables.cuda.contains(first_components(*version, 1))) {
    throw bad_value("is a version of CUDA")
        .remedy("give the Driver Version that nvidia-smi prints, such as 580.65.06");
  }
  // Such as 6.12.12, which /sys/module/amdgpu/version holds. That number does not tell the release.
  const Version kLastNamedAfterRocm{6, 4};
  if (release > kLastNamedAfterRocm && release < Version{7}) {
    throw bad_value("is a version of the kernel module")
        .remedy("give the release of the package amdgpu-install, such as 6.4 or 30.10");
  }
  return {.vendor = gpu::Vendor::Amd, .version = *version};
}

void check_host_needs(AuditContext& context) {
  check_driver(context);
  check_processor(context);
}

}  // namespace slipway::audit
