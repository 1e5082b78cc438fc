#pragma once

// The entry points of the audit, which inspects an image or a directory for missing GPU code, linking
// problems, wasted space and credentials, and the Report that they return. Their input is an Inventory: the
// file tree, with facts about its files. docs/audit.md describes the rules.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "audit/build_info.hpp"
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
  std::vector<gpu::Target> jit_gpus;      // if not empty, the only GPUs that the unit can compile for
  // For a kernel directory: the files that name no GPU, and so must have code for every GPU. By path.
  std::map<std::string, gpu::CodeList> shared_files;

  // A package's units are divided into groups, and every group must support a GPU by itself.
  // Each Python environment's copy of a package is a group, and so are each library's kernel directories.
  // Within a group, one unit with code for the GPU is enough, since many packages have a library for each
  // GPU generation.
  std::string group;

  gpu::Verdict verdict_for(const gpu::Target& gpu) const;

  // A file such as kernels_sm80.so is not expected to support other GPUs.
  bool is_named_after_a_gpu() const;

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

// The version of NVIDIA's driver, or of AMD's amdgpu.
struct Driver {
  gpu::Vendor vendor = gpu::Vendor::Nvidia;
  Version version;

  // As the vendor writes it, such as "580.65.06".
  std::string str() const;
  // Parses the value of --driver. Throws an input error.
  static Driver parse(const std::string& text);
};

// Something in the image that needs at least a certain driver.
struct DriverNeed {
  Driver driver;
  bool is_lower_bound = false;  // whether the code is newer than knowledge/, and needs some later driver
  bool is_partial = false;      // whether only some kernels of a file have this need
  std::string cause;            // such as "torch is built for CUDA 13"
  std::string path;
  std::string package;

  // A version such as 580 means any driver of that branch.
  bool is_met_by(const Version& host_driver) const;
};

struct Report {
  std::string subject;            // the name of the image or directory; set by the caller
  std::string os_id;              // the ID in /etc/os-release, such as "debian"
  std::vector<gpu::Target> gpus;  // the GPUs that the user asked about
  std::optional<Driver> driver;   // that the user asked about

  // These three are set only for an image, and may be empty.
  std::string digest;  // of the manifest
  std::string created;
  std::string platform;

  std::vector<DriverNeed> driver_needs;  // the most demanding comes first
  int x86_level = 0;  // the highest level of x86-64 that a binary records as needed; 0 if none does

  std::vector<CodeUnit> units;
  std::vector<gpu::Target> supported_gpus;  // the GPUs that every package with GPU code supports
  uint64_t gpu_code_bytes = 0;
  uint64_t bytes_for_other_gpus = 0;  // the part of gpu_code_bytes that none of `gpus` can use

  std::vector<Package> packages;
  std::vector<StackComponent> components;  // if the image was built from a stack
  std::map<std::string, uint64_t> sizes;   // of all files, by package or else by directory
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

  // Such as "580.65.06". Empty if nothing is known.
  std::string oldest_driver() const;
  // Such as "x86-64-v3". Empty if no binary records a level.
  std::string processor_level() const;

  // The number of findings with this severity.
  size_t count(Severity severity) const;
  // All three counts, as in "1 error, 0 warnings, 2 notes".
  std::string finding_counts() const;
};

// What an image is audited for. Each member may be empty.
struct AuditRequest {
  std::vector<gpu::Target> gpus;
  std::optional<Driver> driver;
  // If the base image is known, findings about its files that the image does not use become notes.
  std::optional<ImageOrigin> origin;
};

// Applies every rule.
Report audit(const Inventory& inventory, const AuditRequest& request);

// Like audit(), but also audits the base image alone, and sets Finding::is_from_base.
// Throws an input error unless the image starts with the layers of `base`.
Report audit_on_base(const Inventory& inventory, AuditRequest request, const image::Config& base);

// Collects the packages, the sizes and the GPU code, and applies only the rules about code for `gpus`.
Report survey(const Inventory& inventory, const std::vector<gpu::Target>& gpus = {});

}  // namespace slipway::audit
