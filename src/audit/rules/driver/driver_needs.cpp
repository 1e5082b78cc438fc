// Works out which driver the host needs, with the tables of knowledge/drivers.toml.
//
//   - CUDA's runtime and machine code need the first driver of their *major* release.
//   - PTX is compiled by the driver, and needs a driver that knows its exact version. That matters only on a
//   GPU
//     for which the package has no machine code.
//   - ROCm works with drivers that are a few releases older.
//
// An image often holds unused libraries of another CUDA release. So only the loaded binaries count, if there
// are any.

#include "audit/rules/driver/driver_needs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <tuple>

#include "audit/knowledge/knowledge.hpp"
#include "audit/rules/later/library_version.hpp"
#include "audit/rules/python/checks.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

using gpu::Vendor;

// Each major release of CUDA has its own major version of PTX: CUDA 13 writes PTX 9.
constexpr int kCudaMinusPtx = 4;

// The major release of CUDA that has compiled the code. 0 if the code does not tell.
int cuda_release_of(const gpu::CodeList& code) {
  // CUDA 13 writes version 1.8 of the cubin format for all GPUs. CUDA 12 does so only from sm_100 on.
  const Version kNewCubinFormat{1, 8};
  constexpr int kFirstSmWithNewFormat = 100;
  constexpr int kReleaseWithNewFormat = 13;

  int release = 0;
  for (const auto& [kind, amount] : code.entries) {
    if (kind.target.vendor != Vendor::Nvidia || amount.version.empty() || amount.version[0] == 0) continue;
    if (kind.form == gpu::Code::Form::Ptx) release = std::max(release, amount.version[0] + kCudaMinusPtx);
    if (kind.form == gpu::Code::Form::Machine && amount.version >= kNewCubinFormat &&
        kind.target.sm() < kFirstSmWithNewFormat) {
      release = std::max(release, kReleaseWithNewFormat);
    }
  }
  return release;
}

// The newest PTX that the driver would compile. `gpu` is null for any GPU.
Version newest_ptx(const gpu::CodeList& code, const gpu::Target* gpu) {
  Version newest;
  for (const auto& [kind, amount] : code.entries) {
    // A library compiles the PTX outside its standard sections itself, with nvJitLink.
    if (kind.form != gpu::Code::Form::Ptx || kind.embedded) continue;
    if (gpu == nullptr || kind.on(*gpu) == gpu::Verdict::Ptx) newest = std::max(newest, amount.version);
  }
  return newest;
}

// `gpu` is null for any GPU.
bool has_machine_code(const gpu::CodeList& code, const gpu::Target* gpu) {
  return code.has_kernels && std::ranges::any_of(code.entries, [&](const auto& entry) {
           return entry.first.form == gpu::Code::Form::Machine &&
                  (gpu == nullptr || entry.first.on(*gpu) == gpu::Verdict::Native);
         });
}

// The PTX of the fat binaries that have no machine code for the GPU.
gpu::CodeList kernels_with_only_ptx(const gpu::CodeList& code, const gpu::Target& gpu) {
  gpu::CodeList ptx;
  for (const auto& [kinds, version] : code.fatbins_with_ptx) {
    if (std::ranges::any_of(kinds,
                            [&](const gpu::Code& kind) { return kind.on(gpu) == gpu::Verdict::Native; }))
      continue;
    for (const gpu::Code& kind : kinds) ptx.add(kind, 0, 1, version);
  }
  return ptx;
}

bool is_nvidias_library(const CodeUnit& unit) {
  return unit.package.starts_with("nvidia-") || RootPath(unit.path).name().starts_with("libcu");
}

class DriverNeeds {
 public:
  explicit DriverNeeds(const AuditContext& context) : context_(context), tables_(knowledge().drivers) {}

  std::vector<DriverNeed> find() {
    for (const Package& package : context_.packages.installed()) {
      if (package.is_python() && package.name == "torch") add_torch(package);
    }
    for (const auto& [binary, cause] : context_.loaded_binaries) {
      lists_[binary->path.str()] =
          cause.text.empty() && !binary->dynamic->is_program ? &likely_needs_ : &needs_;
    }
    for (const Binary& binary : context_.loader.binaries()) {
      if (!is_in_unused_directory(binary.path)) add_runtime(binary, list_for(binary.path.str()));
    }
    for (const CodeUnit& unit : context_.report.units) {
      const int release = cuda_release_of(unit.code);
      if (release > 0)
        add_toolkit(Vendor::Nvidia, {release}, unit.package, RootPath(unit.path), list_for(unit.path));
    }
    for (const Vendor vendor : {Vendor::Nvidia, Vendor::Amd}) add_least_possible_need(vendor);
    add_ptx_needs();

    const std::vector<gpu::Target>& gpus = context_.report.gpus;
    std::erase_if(needs_, [&](const DriverNeed& need) {
      return !gpus.empty() && std::ranges::count(gpus, need.driver.vendor, &gpu::Target::vendor) == 0;
    });
    std::ranges::stable_sort(needs_, std::greater(), [](const DriverNeed& need) {
      return std::tuple(!need.is_partial, need.driver.version, need.is_lower_bound);
    });
    std::set<std::string> causes;
    std::erase_if(needs_, [&](const DriverNeed& need) { return !causes.insert(need.cause).second; });
    return std::move(needs_);
  }

 private:
  std::vector<DriverNeed>& list_for(const std::string& path) {
    const auto entry = lists_.find(path);
    return entry == lists_.end() ? possible_needs_ : *entry->second;
  }

  // A release that the table lacks needs at least the driver of the release before it.
  void add_toolkit(Vendor vendor, const Version& release, const std::string& package, const RootPath& path,
                   std::vector<DriverNeed>& needs) const {
    const bool is_cuda = vendor == Vendor::Nvidia;
    const std::map<Version, Version>& table = is_cuda ? tables_.cuda : tables_.rocm;
    const Version key = first_components(release, is_cuda ? 1 : 2);
    const auto later = table.upper_bound(key);
    if (later == table.begin()) return;

    needs.push_back({.driver = {.vendor = vendor, .version = std::prev(later)->second},
                     .is_lower_bound = is_cuda && !table.contains(key),
                     .cause = fmt::format("{} is built for {} {}", package, is_cuda ? "CUDA" : "ROCm",
                                          format_version(release)),
                     .path = path.str(),
                     .package = package});
  }

  void add_torch(const Package& torch) {
    for (const Vendor vendor : {Vendor::Nvidia, Vendor::Amd}) {
      add_toolkit(vendor, toolkit_of_torch(context_.inventory, torch, vendor), torch.name,
                  torch.metadata_path, needs_);
    }
  }

  void add_runtime(const Binary& binary, std::vector<DriverNeed>& needs) const {
    const std::string& soname = binary.dynamic->soname;
    const bool is_cuda = soname.starts_with("libcudart.so.");
    if (!is_cuda && !soname.starts_with("libamdhip64.so.")) return;
    Version release = first_components(version_of_library(context_, binary), 2);
    if (is_cuda) release = first_components(leading_version(soname.substr(soname.find(".so.") + 4)), 1);
    add_toolkit(is_cuda ? Vendor::Nvidia : Vendor::Amd, release, context_.packages.name_for(binary.path),
                binary.path, needs);
  }

  // If nothing of a vendor is known to be loaded, then whatever is loaded later needs at least this driver.
  void add_least_possible_need(Vendor vendor) {
    const auto is_for_vendor = [&](const DriverNeed& need) { return need.driver.vendor == vendor; };
    if (std::ranges::any_of(needs_, is_for_vendor)) return;
    std::ranges::copy_if(likely_needs_, std::back_inserter(needs_), is_for_vendor);
    const DriverNeed* least = nullptr;
    for (const DriverNeed& need : possible_needs_) {
      if (is_for_vendor(need) && (least == nullptr || need.driver.version < least->driver.version))
        least = &need;
    }
    if (least != nullptr) needs_.push_back(*least);
  }

  void add_ptx_needs() {
    std::map<std::pair<std::string, std::string>, std::vector<const CodeUnit*>> groups;
    for (const CodeUnit& unit : context_.report.units) {
      if (!unit.compiles_at_run_time) groups[{unit.package, unit.group}].push_back(&unit);
    }
    for (const auto& [key, units] : groups) {
      if (context_.report.gpus.empty()) add_ptx_need(units, nullptr);
      for (const gpu::Target& target : context_.report.gpus) add_ptx_need(units, &target);
    }
  }

  // `gpu` is null if the user has named no GPU. Then only a file with no machine code at all counts.
  void add_ptx_need(const std::vector<const CodeUnit*>& units, const gpu::Target* gpu) {
    const bool group_has_machine_code =
        std::ranges::any_of(units, [&](const CodeUnit* unit) { return has_machine_code(unit->code, gpu); });
    for (const CodeUnit* unit : units) {
      // A package with a library for each generation of GPUs does not load the library for an older
      // generation.
      if (group_has_machine_code && unit->is_named_after_a_gpu()) continue;
      const bool is_partial = has_machine_code(unit->code, gpu);
      // NVIDIA's own libraries choose among their kernels, and work with every driver of their major release.
      if (group_has_machine_code && (gpu == nullptr || is_nvidias_library(*unit))) continue;
      std::optional<DriverNeed> need =
          driver_need_of_ptx(is_partial ? kernels_with_only_ptx(unit->code, *gpu) : unit->code, gpu);
      if (!need) continue;
      need->is_partial = is_partial;
      if (is_partial) need->cause += ", for some of its kernels";
      need->cause = unit->package + " " + need->cause;
      need->path = unit->path;
      need->package = unit->package;
      needs_.push_back(std::move(*need));
    }
  }

  const AuditContext& context_;
  const DriverKnowledge& tables_;
  std::vector<DriverNeed> needs_;
  std::vector<DriverNeed> likely_needs_;                   // of libraries that the user may load by hand
  std::map<std::string, std::vector<DriverNeed>*> lists_;  // the list for each loaded binary, by path
  std::vector<DriverNeed> possible_needs_;                 // of binaries that are not known to be loaded
};

}  // namespace

std::optional<DriverNeed> driver_need_of_ptx(const gpu::CodeList& code, const gpu::Target* gpu) {
  const std::map<Version, PtxRelease>& table = knowledge().drivers.ptx;
  const Version version = newest_ptx(code, gpu);
  const auto later = table.upper_bound(version);
  if (later == table.begin()) return std::nullopt;

  const auto& [known_version, release] = *std::prev(later);
  DriverNeed need{.driver = {.version = release.driver},
                  .is_lower_bound = known_version != version,
                  .cause = "has only PTX " + format_version(version)};
  if (gpu != nullptr) need.cause += " for " + gpu->name();
  if (!need.is_lower_bound) need.cause += ", from CUDA " + format_version(release.cuda);
  return need;
}

std::vector<DriverNeed> find_driver_needs(const AuditContext& context) { return DriverNeeds(context).find(); }

}  // namespace slipway::audit
