#pragma once

// The entry points of the audit, which inspects an image or a directory for missing GPU code, linking
// problems, wasted space and credentials, and the Report that they return. Their input is an Inventory: the
// file tree, with facts about its files. docs/audit.md describes the rules.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "audit/inherited_files.hpp"
#include "audit/packages.hpp"
#include "base/finding.hpp"

namespace slipway::audit {

// The smallest thing that gets a verdict, which says whether and how it runs on a GPU. A code unit is one of:
//   - a file with GPU code;
//   - a kernel directory, from which a library such as rocBLAS loads separate files for each GPU;
//   - a Python package that has no GPU code, but compiles its kernels at run time.
struct CodeUnit {
  std::string path;
  std::string package;
  std::string kernel_library;  // for a kernel directory, the library that loads it; otherwise empty
  gpu::CodeList code;
  bool compiles_at_run_time = false;
  std::optional<gpu::Vendor> jit_vendor;  // whose GPUs the unit can compile for; unset means both vendors

  // A package's units are divided into groups, and every group must support a GPU by itself.
  // Each Python environment's copy of a package is a group, and so are each library's kernel directories.
  // Within a group, one unit with code for the GPU is enough, since many packages have a library for each
  // GPU generation.
  std::string group;

  gpu::Verdict verdict_for(const gpu::Target& gpu) const;

  // True if the unit's GPU code contains no kernel at all. Such a unit works on any GPU.
  bool is_kernel_free() const { return !code.entries.empty() && !code.has_kernels && !code.unreadable; }
};

// How many bytes one layer wastes, by cause.
struct LayerWaste {
  size_t layer_number = 0;  // counted from 1
  std::string step;         // the layer's command, shortened for display
  uint64_t size = 0;        // of all files in the layer, uncompressed

  // Files of earlier layers that this layer hides.
  uint64_t overwritten = 0;
  uint64_t deleted = 0;

  // Files of this layer that an image rarely needs at run time.
  uint64_t caches = 0;
  uint64_t wheels = 0;  // and other package archives
  uint64_t build_tools = 0;
};

// For each package, a list with one verdict per GPU.
using VerdictTable = std::map<std::string, std::vector<gpu::Verdict>>;

struct Report {
  std::string subject;            // the name of the image or directory; set by the caller
  std::string os_id;              // the ID in /etc/os-release, such as "debian"
  std::vector<gpu::Target> gpus;  // the GPUs that the user asked about

  std::vector<CodeUnit> units;
  std::vector<gpu::Target> supported_gpus;  // the GPUs that every package with GPU code supports
  uint64_t gpu_code_bytes = 0;
  uint64_t bytes_for_other_gpus = 0;  // the part of gpu_code_bytes that none of `gpus` can use

  std::vector<Package> packages;
  std::map<std::string, uint64_t> sizes;  // of all files, by package or else by directory
  std::vector<LayerWaste> layer_waste;
  std::vector<Finding> findings;  // sorted by severity, errors first

  // The vendor's known GPUs, and then the unknown processors that some unit has code for.
  std::vector<gpu::Target> candidate_gpus(gpu::Vendor vendor) const;
  // The GPUs that a report shows: `gpus`, or if that list is empty, the GPUs that some unit targets.
  std::vector<gpu::Target> displayed_gpus() const;
  // A package's verdict is the verdict of its worst group, and a group's is the verdict of its best unit.
  VerdictTable verdicts_by_package(const std::vector<gpu::Target>& targets) const;
  // Two sentences: which GPUs are supported, and how large the GPU code is.
  std::string coverage_summary() const;

  // The number of findings with this severity.
  size_t count(Severity severity) const;
  // All three counts, as in "1 error, 0 warnings, 2 notes".
  std::string finding_counts() const;
};

// Applies every rule. `gpus` may be empty.
// `origin` is set while an image is built from a stack, which is a TOML description of the image. Findings
// about unused files of the base image then become notes.
Report audit(const Inventory& inventory, const std::vector<gpu::Target>& gpus,
             const std::optional<StackOrigin>& origin = {});

// Collects the packages, the sizes and the GPU code, without checking libraries, requirements or layers.
Report survey(const Inventory& inventory);

}  // namespace slipway::audit
