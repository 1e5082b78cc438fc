// Which packages have code for which GPUs.

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "audit/report.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::audit {
namespace {

using gpu::Vendor;
using gpu::Verdict;

// Libraries that load their kernels from a directory, by the GPU's name.
struct KernelDirectory {
  KernelDirectory(const char* name, const char* path, bool compiles)
      : library(name), pattern(path), compiles_the_rest(compiles) {}
  const char* library;
  RE2 pattern;  // the directory, and the path below it
  bool compiles_the_rest;
};

const std::array<KernelDirectory, 6>& kernel_directories() {
  static const std::array<KernelDirectory, 6> directories{
      {{"rocBLAS", R"((.*/rocblas/(?:[^/]+/)?library)(/.+))", false},
       {"hipBLASLt", R"((.*/hipblaslt/(?:[^/]+/)?library)(/.+))", false},
       {"hipSPARSELt", R"((.*/hipsparselt/library)(/.+))", false},
       {"MIOpen", R"((.*/miopen/db)(/.+\.kdb))", true},
       {"AOTriton", R"((.*/aotriton\.images)(/.+))", false},
       {"AITER", R"((.*/hsa)(/gfx\w+/.+\.co))", true}}};
  return directories;
}

// MIOpen may append the number of compute units, so the length of the name is taken from its first digit.
std::optional<gpu::Target> target_in_name(const std::string& name) {
  static const RE2 pattern(
      R"((gfx(?:\d+(?:-\d)?-generic|1[0-9a-fx]{3}|[6-9][0-9a-fx]{2})(?:[-:](?:xnack|sramecc)[+-])*))");
  std::string found;
  return RE2::PartialMatch(name, pattern, &found) ? std::optional(gpu::amd_target(found)) : std::nullopt;
}

// Whether a package makes kernels at run time, and for whom.
void mark_compilers(CodeUnit& unit) {
  static const RE2 both(R"((?:\w+-)?triton(?:-rocm)?|tilelang)");
  static const RE2 nvidia(
      R"(flashinfer(?:-python|-cubin|-jit-cache)?|deep-gemm|nvidia-cutlass-dsl.*|numba-cuda|cupy(?:-cuda.*)?|warp-lang)");
  static const RE2 amd(
      R"((?:amd-)?aiter(?:-meta)?|(?:amd-)?mori|(?:lib)?(?i:miopen).*|(?:lib)?rocfft.*|cupy-rocm.*)");
  if (RE2::FullMatch(unit.package, nvidia)) unit.jit_vendor = Vendor::Nvidia;
  if (RE2::FullMatch(unit.package, amd) || !unit.library.empty()) unit.jit_vendor = Vendor::Amd;
  unit.compiles_at_run_time |= RE2::FullMatch(unit.package, nvidia) || RE2::FullMatch(unit.package, amd) ||
                               RE2::FullMatch(unit.package, both);
}

// Test data, and the vendor's tools that Triton carries, say nothing of where a package runs.
bool is_not_the_packages_own(const RootPath& path) {
  static const RE2 pattern(
      R"(-packages/[^/]+/(?:.*/)?(?:tests?|samples|examples)/|triton/backends/nvidia/|/\.cache/(?:uv|pip)/|conda[^/]*/pkgs/)");
  return RE2::PartialMatch(path.str(), pattern);
}

// A library without which its package is of no use.
bool is_core(const CodeUnit& unit) {
  static const RE2 pattern(R"(/(?:_C\.[^/]*|libtorch_(?:cuda|hip)\.so)$)");
  return RE2::PartialMatch(unit.path, pattern);
}

class Coverage {
 public:
  explicit Coverage(Audit& audit) : audit_(audit), inventory_(audit.inventory), report_(audit.report) {}

  void gather() {
    image::walk(inventory_.root, [&](const RootPath& path, const image::Node& node) {
      if (const bool is_link = node.info.type == image::FileType::Symlink;
          is_link && path.name().find("gfx") != std::string::npos) {
        if (const image::NodePtr file = inventory_.find(path); file && !file->is_directory())
          add_to_directory(path, *file);
      }
      if (node.info.type != image::FileType::Regular || add_to_directory(path, node)) return;
      const FileFacts* facts = inventory_.facts_of(node);
      if (facts == nullptr || is_not_the_packages_own(path)) return;
      if (facts->damaged)
        audit_.add("DamagedBinary", Severity::Warning, path.str(), "this binary is cut short or damaged",
                   "install or build it again");
      CodeUnit unit{path.str(), package_of(path), "", facts->code};
      if (facts->kpack) add_archives(path, *facts->kpack, unit.code);
      if (!unit.code.empty() || facts->kpack) report_.units.push_back(std::move(unit));
    });
    for (auto& entry : directories_) {
      if (!entry.second.code.empty() || entry.second.library == "rocBLAS")
        report_.units.push_back(std::move(entry.second));
    }
    for (const Package& package : audit_.packages.all()) {
      CodeUnit unit{package.record.str(), package.name};
      mark_compilers(unit);
      if (unit.compiles_at_run_time && package.kind == "python" &&
          std::ranges::count(report_.units, package.name, &CodeUnit::package) == 0)
        report_.units.push_back(std::move(unit));
    }
    for (CodeUnit& unit : report_.units) {
      mark_compilers(unit);
      const RootPath path(unit.path);
      const bool is_loose =
          audit_.packages.owner(path) == nullptr && unit.package == audit_.packages.name_for(path);
      unit.part =
          unit.library + inventory_.site_of(path).value_or(is_loose ? path.parent() : RootPath()).str();
      report_.code_bytes += unit.code.bytes_for_others({});
      if (!report_.gpus.empty()) report_.bytes_for_other_gpus += unit.code.bytes_for_others(report_.gpus);
    }
  }

  // Finding no GPU code is no good news where it may all be in wheels.
  void mention_wheels() {
    if (!report_.units.empty() || inventory_.is_system()) return;
    std::vector<std::string> wheels;
    image::walk(inventory_.root, [&](const RootPath& path, const image::Node& node) {
      if (!node.is_directory() && path.str().ends_with(".whl") && !path.str().ends_with("-any.whl"))
        wheels.push_back(path.str());
    });
    if (wheels.empty()) return;
    audit_.add("UnknownCode", Severity::Warning, wheels[0],
               "wheels are not looked into, so nothing is known of this one" +
                   (wheels.size() > 1 ? fmt::format(" and {} more", wheels.size() - 1) : ""),
               "install them, as with pip install --target DIR, and audit that folder");
  }

  void find_supported() {
    for (const Vendor vendor : {Vendor::Nvidia, Vendor::Amd}) {
      if (std::ranges::none_of(report_.units, [&](const CodeUnit& unit) { return unit.code.has(vendor); }))
        continue;
      const std::vector<gpu::Target> all = gpu::known_targets(vendor);
      const auto rows = report_.table(all);
      for (size_t i = 0; i < all.size(); ++i) {
        if (std::ranges::all_of(rows, [&](const auto& row) { return row.second[i] <= Verdict::Jit; }))
          report_.supported.push_back(all[i]);
      }
    }
  }

  void judge() {
    std::map<std::pair<std::string, std::string>, std::vector<const CodeUnit*>> parts;
    for (const CodeUnit& unit : report_.units) {
      if (!unit.is_hollow()) parts[{unit.package, unit.part}].push_back(&unit);
    }
    for (auto& entry : parts) {
      std::ranges::stable_sort(entry.second, std::greater(),
                               [](const CodeUnit* unit) { return unit->code.bytes_for_others({}); });
      for (const gpu::Target& target : report_.gpus) judge_part(entry.second, target);
    }
  }

 private:
  std::string package_of(const RootPath& path) const {
    for (RootPath above = path; audit_.packages.owner(path) == nullptr && !above.is_root();
         above = above.parent()) {
      if (const auto found = audit_.declared.component_of.find(above.str());
          found != audit_.declared.component_of.end())
        return found->second;
    }
    return audit_.packages.name_for(path);
  }

  bool add_to_directory(const RootPath& path, const image::Node& node) {
    const std::string top = inventory_.is_system() ? "" : inventory_.directory.string();
    const std::string whole = top + path.str();
    if (whole.find("gfx") == std::string::npos && whole.find("/library/") == std::string::npos) return false;
    for (const KernelDirectory& kind : kernel_directories()) {
      std::string directory;
      std::string below;
      if (!RE2::FullMatch(whole, kind.pattern, &directory, &below)) continue;
      directory = RootPath(directory.substr(std::min(directory.size(), top.size()))).str();
      const bool is_owned = audit_.packages.owner(path) != nullptr || inventory_.site_of(path) ||
                            package_of(path) != audit_.packages.name_for(path);
      CodeUnit& unit = directories_
                           .try_emplace(directory, CodeUnit{directory,
                                                            is_owned ? package_of(path) : lower(kind.library),
                                                            kind.library,
                                                            {},
                                                            kind.compiles_the_rest})
                           .first->second;
      // A file for several GPUs is a helper: it does not show that the kernels of any are here.
      const FileFacts* facts = inventory_.facts_of(node);
      const std::optional<gpu::Target> named = target_in_name(below);
      if (named && facts != nullptr && facts->code.unreadable) unit.code.unreadable = Vendor::Amd;
      if (named && node.info.size == 0) unit.code.unreadable = Vendor::Amd;
      if (named && node.info.size > 0 && (facts == nullptr || facts->code.empty()))
        unit.code.add({*named}, node.info.size);
      if (named && facts != nullptr) unit.code.add(facts->code);
      return true;
    }
    return false;
  }

  void add_archives(const RootPath& library, const gpu::KpackReference& reference,
                    gpu::CodeList& code) const {
    const std::vector<std::string> replaced = inventory_.variable("ROCM_KPACK_PATH");
    for (const std::string& search : replaced.empty() ? reference.search_paths : replaced) {
      std::set<RootPath> paths;
      for (const gpu::Target& target : gpu::known_targets(Vendor::Amd)) {
        for (const char* feature : {"", ":xnack-", ":xnack+"})
          paths.insert(
              library.parent().resolve(replace_all(search, "@GFXARCH@", target.processor + feature)));
      }
      for (const RootPath& path : paths) {
        const image::NodePtr node = inventory_.find(path);
        const FileFacts* facts = node ? inventory_.facts_of(*node) : nullptr;
        if (node && (facts == nullptr || !facts->archive)) code.unreadable = Vendor::Amd;
        if (facts == nullptr || !facts->archive ||
            !facts->archive->kernel_names.contains(cut(reference.kernel_name, '#').before))
          continue;
        for (const std::string& target : facts->archive->targets)
          code.add({gpu::amd_target(target)},
                   node->info.size / facts->archive->targets.size() / facts->archive->kernel_names.size());
      }
    }
  }

  static std::string targets_of(const std::vector<const CodeUnit*>& units) {
    std::set<std::pair<size_t, std::string>> sorted;
    for (const CodeUnit* unit : units) {
      for (const auto& entry : unit->code.entries)
        sorted.emplace(entry.first.target.processor.size(), entry.first.str());
    }
    std::vector<std::string> names;
    for (const auto& entry : sorted) names.push_back(entry.second);
    if (names.empty() && units[0]->jit_vendor) return upper(gpu::toolkit_of(*units[0]->jit_vendor));
    return names.empty() ? "no GPU" : join(names, ", ");
  }

  // The package's core, or its largest file, if that has nothing for this GPU and is not named for another.
  static const CodeUnit* chief_lacking(const std::vector<const CodeUnit*>& units, const gpu::Target& target) {
    static const RE2 specific(R"((?:sm_?|gfx)\d\d)");
    for (const CodeUnit* unit : units) {
      if (unit->on(target) == Verdict::Missing && is_core(*unit)) return unit;
    }
    return units[0]->on(target) == Verdict::Missing && !RE2::PartialMatch(units[0]->path, specific) ? units[0]
                                                                                                    : nullptr;
  }

  // `units` are of one package, the largest first.
  void judge_part(const std::vector<const CodeUnit*>& units, const gpu::Target& target) {
    const CodeUnit& largest = *units[0];
    const Verdict best = (*std::ranges::min_element(units, {}, [&](const CodeUnit* unit) {
                           return unit->on(target);
                         }))->on(target);
    const std::string who = largest.library.empty()
                                ? largest.package
                                : fmt::format("{} (its {} files)", largest.package, largest.library);
    const auto gap = audit_.declared.gaps.find(largest.package);
    const auto add = [&](const char* rule, Severity severity, const std::string& message,
                         const std::string& remedy) {
      audit_.add(rule, severity, largest.path, message, remedy);
      report_.findings.back().package = largest.package;
    };
    if (best == Verdict::Missing && gap != audit_.declared.gaps.end() &&
        !gap->second.contains(target.processor)) {
      add("DeclaredGap", Severity::Note,
          fmt::format("{} has no code for {}, as its stack declared", who, target.name()),
          "do not use it on that GPU");
    } else if (best == Verdict::Missing) {
      add("MissingCode", Severity::Error,
          fmt::format("{} has no code for {}; it is for {}", who, target.name(), targets_of(units)),
          "build or install it for that GPU; in a stack, a component's gpus declares the gap");
    } else if (best == Verdict::Unknown) {
      add("UnknownCode", Severity::Warning,
          fmt::format("whether {} runs on {} cannot be told; what can be read is for {}", who, target.name(),
                      targets_of(units)),
          "if it is damaged, install it again; if it needs a mode such as xnack+, name that in --gpu");
    } else if (const CodeUnit* lacking = chief_lacking(units, target);
               lacking != nullptr && gap == audit_.declared.gaps.end()) {
      const std::string name = RootPath(lacking->path).name();
      const bool is_fatal = is_core(*lacking);
      audit_.add(is_fatal ? "MissingCode" : "PartialCode", is_fatal ? Severity::Error : Severity::Warning,
                 lacking->path,
                 fmt::format("{} has code for {}, but not in {}, which is for {}", who, target.name(), name,
                             targets_of({lacking})),
                 "if that library is meant for this GPU, build it again");
      report_.findings.back().package = largest.package;
    } else if (best == Verdict::Ptx) {
      add("OnlyPtx", Severity::Note,
          fmt::format("{} runs on {} only through PTX, which the driver compiles at each first start", who,
                      target.name()),
          "build it for that GPU, or keep CUDA_CACHE_PATH on a volume");
    }
  }

  Audit& audit_;
  const Inventory& inventory_;
  Report& report_;
  std::map<std::string, CodeUnit> directories_;
};

}  // namespace

void check_coverage(Audit& audit) {
  Coverage coverage(audit);
  coverage.gather();
  coverage.find_supported();
  coverage.judge();
  coverage.mention_wheels();
}

}  // namespace slipway::audit
