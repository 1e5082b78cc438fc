// Checks that every package of an audited image has code for each requested GPU. The rules are
// MissingCode, DeclaredGap, UnknownCode, PartialCode, OnlyPtx, UnknownGpu and NoGpuCode. check_gpu_coverage()
// is declared in audit/rules/rules.hpp.
//
// A code unit is a file or directory with GPU code, or a package that compiles at run time. A package's units
// form groups, and each group must support a GPU by itself. For example, a package that is installed in two
// Python environments has a group for each copy. A group gives at most one finding for each requested GPU.

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <compare>
#include <map>
#include <set>

#include "audit/rules/coverage/code_units.hpp"
#include "audit/rules/coverage/no_code.hpp"
#include "audit/rules/rules.hpp"
#include "base/kit_names.hpp"
#include "base/text.hpp"
#include "gpu/processors.hpp"

namespace slipway::audit {
namespace {

using gpu::Verdict;
using UnitList = std::vector<const CodeUnit*>;

// The size of all the unit's GPU code: with an empty list of GPUs, bytes_unusable_on() counts everything.
uint64_t code_size(const CodeUnit& unit) { return unit.code.bytes_unusable_on({}); }

// A package is useless without its core library: the extension module _C, or torch's GPU back end.
bool is_core_library(const CodeUnit& unit) {
  static const RE2 pattern(R"(/(?:_C\.[^/]*|libtorch_(?:cuda|hip)\.so)$)");
  return RE2::PartialMatch(unit.path, pattern);
}

// Sorts by the length of the processor's name first, so that sm_90 comes before sm_100.
struct SortableTarget {
  size_t processor_length = 0;
  std::string name;

  auto operator<=>(const SortableTarget&) const = default;
};

// What the units are built for, such as "sm_80, sm_90+PTX", "CUDA" or "no GPU".
std::string describe_targets(const UnitList& units) {
  std::set<SortableTarget> targets;
  for (const CodeUnit* unit : units) {
    for (const auto& [code, amount] : unit->code.entries) {
      targets.insert({.processor_length = code.target.processor.size(), .name = code.str()});
    }
  }
  for (const gpu::Target& target : units.front()->jit_gpus) {
    targets.insert({.processor_length = target.processor.size(), .name = target.name()});
  }
  if (targets.empty()) {
    const std::optional<gpu::Vendor> jit_vendor = units.front()->jit_vendor;
    if (jit_vendor && units.front()->compiles_at_run_time) return upper(gpu::toolkit_name(*jit_vendor));
    return "no GPU";
  }

  std::vector<std::string> names;
  for (const SortableTarget& target : targets) names.push_back(target.name);
  return join(names, ", ");
}

// Checks one group of code units against one GPU.
class GroupCheck {
 public:
  // `units` is not empty, and has the largest unit first.
  GroupCheck(AuditContext& context, const UnitList& units, const gpu::Target& target)
      : context_(context), units_(units), largest_(*units.front()), target_(target) {}

  void run() {
    Verdict best = Verdict::Missing;
    for (const CodeUnit* unit : units_) best = std::min(best, unit->verdict_for(target_));

    // A stack (the TOML description of an image) may declare that one of its packages is built
    // for fewer GPUs.
    const auto& declarations = context_.build_info.declared_processors;
    const auto declaration = declarations.find(largest_.package);
    const bool has_declaration = declaration != declarations.end();
    const bool is_declared_gap = has_declaration && !declaration->second.contains(target_.processor);

    if (best == Verdict::Missing && is_declared_gap) {
      report_declared_gap();
    } else if (best == Verdict::Missing) {
      report_missing_code();
    } else if (best == Verdict::Unknown) {
      report_unknown_code();
    } else if (const CodeUnit* library = main_library_without_code();
               library != nullptr && !has_declaration) {
      report_partial_code(*library);
    } else if (const std::optional<CodeUnit> file = shared_file_without_code()) {
      report_partial_code(*file);
    } else if (best == Verdict::Ptx) {
      report_only_ptx();
    }
  }

 private:
  // A small library with code for the GPU must not hide that the package's main library has none.
  // Returns a core library without code for the GPU, or else the largest unit if it has none, or else null.
  const CodeUnit* main_library_without_code() const {
    for (const CodeUnit* unit : units_) {
      if (unit->verdict_for(target_) == Verdict::Missing && is_core_library(*unit)) return unit;
    }
    if (largest_.verdict_for(target_) == Verdict::Missing && !largest_.is_named_after_a_gpu()) {
      return &largest_;
    }
    return nullptr;
  }

  std::optional<CodeUnit> shared_file_without_code() const {
    for (const auto& [path, code] : largest_.shared_files) {
      if (code.on(target_) == Verdict::Missing) return CodeUnit{.path = path, .code = code};
    }
    return std::nullopt;
  }

  // How messages refer to the group.
  std::string subject() const {
    if (largest_.kernel_library.empty()) return largest_.package;
    return fmt::format("{} (its {} files)", largest_.package, largest_.kernel_library);
  }

  void add_finding(Finding finding) { context_.add_package_finding(largest_.package, std::move(finding)); }

  void report_declared_gap() {
    add_finding({
        .rule = "DeclaredGap",
        .severity = Severity::Note,
        .message = fmt::format("{} has no code for {}, as its stack declared", subject(), target_.name()),
        .remedy = "do not use the package on that GPU",
        .path = largest_.path,
    });
  }

  void report_missing_code() {
    std::string remedy =
        "build or install the package for that GPU; in a stack, a component's gpus declares the gap";
    if (!largest_.kernel_library.empty())
      remedy += "; the directory needs both the GPU's index and its kernels";
    const std::optional<image::Config>& config = context_.inventory.config;
    if (config && config->labels.contains(kit_names::kSlimLabel)) {
      remedy += "; the image was slimmed for " + printable(config->labels.at(kit_names::kSlimLabel));
    }
    add_finding({
        .rule = "MissingCode",
        .severity = Severity::Error,
        .message = fmt::format("{} has no code for {}; it is for {}", subject(), target_.name(),
                               describe_targets(units_)),
        .remedy = remedy,
        .path = largest_.path,
    });
  }

  void report_unknown_code() {
    std::string remedy =
        "if the package is damaged, install it again; if its code needs a mode such as xnack+, "
        "name the mode in --gpu";
    if (gpu::is_tegra(target_.processor) || !target_.is_known()) {
      remedy = "build the package for exactly that GPU, or test the package on the GPU";
    }
    add_finding({
        .rule = "UnknownCode",
        .severity = Severity::Warning,
        .message = fmt::format("whether {} runs on {} cannot be told; what can be read is for {}", subject(),
                               target_.name(), describe_targets(units_)),
        .remedy = remedy,
        .path = largest_.path,
    });
  }

  void report_partial_code(const CodeUnit& library) {
    Finding finding{
        .rule = "PartialCode",
        .severity = Severity::Warning,
        .message = fmt::format("{} has code for {}, but not in {}, which is for {}", subject(),
                               target_.name(), RootPath(library.path).name(), describe_targets({&library})),
        .remedy = "if that library is meant for this GPU, build the library again",
        .path = library.path,
    };
    if (is_core_library(library)) {
      finding.rule = "MissingCode";
      finding.severity = Severity::Error;
    }
    add_finding(std::move(finding));
  }

  void report_only_ptx() {
    add_finding({
        .rule = "OnlyPtx",
        .severity = Severity::Note,
        .message =
            fmt::format("{} runs on {} only through PTX, which the driver compiles at each first start",
                        subject(), target_.name()),
        .remedy = "build the package for that GPU, or keep CUDA_CACHE_PATH on a volume",
        .path = largest_.path,
    });
  }

  AuditContext& context_;
  const UnitList& units_;
  const CodeUnit& largest_;
  const gpu::Target& target_;
};

void check_requested_gpus(AuditContext& context) {
  using UnitsByGroup = std::map<std::string, UnitList>;
  std::map<std::string, UnitsByGroup> groups_by_package;
  for (const CodeUnit& unit : context.report.units) {
    if (!unit.is_kernel_free()) groups_by_package[unit.package][unit.group].push_back(&unit);
  }

  for (auto& [package, groups] : groups_by_package) {
    for (auto& [group, units] : groups) {
      std::ranges::stable_sort(units, std::greater(), [](const CodeUnit* unit) { return code_size(*unit); });
      for (const gpu::Target& target : context.report.gpus) GroupCheck(context, units, target).run();
    }
  }
}

void warn_about_unknown_gpus(AuditContext& context) {
  for (const gpu::Target& target : context.report.gpus) {
    if (target.is_known()) continue;
    const Warning warning = gpu::unknown_target_warning(target, "so its verdicts follow from its name alone");
    context.add_finding({
        .rule = warning.rule,
        .severity = Severity::Warning,
        .message = warning.message,
        .remedy = warning.remedy,
        .path = "/",
    });
  }
}

void add_up_code_sizes(Report& report) {
  for (const CodeUnit& unit : report.units) {
    report.gpu_code_bytes += code_size(unit);
    if (!report.gpus.empty()) report.bytes_for_other_gpus += unit.code.bytes_unusable_on(report.gpus);
  }
}

bool every_package_runs(const VerdictTable& table, size_t gpu_index) {
  for (const auto& [package, verdicts] : table) {
    const Verdict verdict = verdicts[gpu_index];
    if (verdict == Verdict::Unknown || verdict == Verdict::Missing) return false;
  }
  return true;
}

void find_supported_gpus(Report& report) {
  for (const gpu::Vendor vendor : {gpu::Vendor::Nvidia, gpu::Vendor::Amd}) {
    // A vendor's GPUs are listed only if there is some compiled code for that vendor.
    const auto has_vendor_code = [&](const CodeUnit& unit) { return unit.code.has(vendor); };
    if (std::ranges::none_of(report.units, has_vendor_code)) continue;

    const std::vector<gpu::Target> targets = report.candidate_gpus(vendor);
    const VerdictTable table = report.verdicts_by_package(targets);
    for (size_t i = 0; i < targets.size(); ++i) {
      if (every_package_runs(table, i)) report.supported_gpus.push_back(targets[i]);
    }
  }
}

}  // namespace

void check_gpu_coverage(AuditContext& context) {
  context.report.units = collect_code_units(context);
  add_up_code_sizes(context.report);
  find_supported_gpus(context.report);
  warn_about_unknown_gpus(context);
  check_requested_gpus(context);
  check_for_any_gpu_code(context);
}

}  // namespace slipway::audit
