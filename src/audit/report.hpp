#pragma once

#include <set>

#include "audit/inherited.hpp"
#include "audit/packages.hpp"
#include "base/finding.hpp"

namespace slipway::audit {

// Files that are judged together: one file, or a directory with files for each GPU.
struct CodeUnit {
  std::string path;
  std::string package;
  std::string library;  // for a directory: whose kernels it holds, such as rocBLAS
  gpu::CodeList code;
  bool compiles_at_run_time = false;
  std::optional<gpu::Vendor> jit_vendor;  // unset for both
  std::string
      part;  // of the package: each environment's copy, and each directory of kernels, must serve a GPU

  gpu::Verdict on(const gpu::Target& gpu) const;
  // It has entries, but no kernel in them, so it works on any GPU.
  bool is_hollow() const { return !code.entries.empty() && !code.has_kernels && !code.unreadable; }
};

struct LayerWaste {
  size_t layer = 0;  // from 1
  std::string step;
  uint64_t size = 0;         // of its files
  uint64_t overwritten = 0;  // bytes of earlier layers
  uint64_t deleted = 0;
  uint64_t caches = 0;
  uint64_t wheels = 0;
  uint64_t tools = 0;
};

struct Report {
  std::string subject;
  std::string distribution;       // the ID of its os-release
  std::vector<gpu::Target> gpus;  // that were asked for
  std::vector<CodeUnit> units;
  std::vector<gpu::Target> supported;  // the GPUs that every package with GPU code serves
  uint64_t code_bytes = 0;
  uint64_t bytes_for_other_gpus = 0;
  std::vector<Package> packages;
  std::map<std::string, uint64_t> sizes;  // of all files, by package or else by directory
  std::vector<LayerWaste> waste;
  std::vector<Finding> findings;  // errors first

  // The columns of the table: `gpus`, or without them the processors that there is code for.
  std::vector<gpu::Target> columns() const;
  // By package, a verdict for each of these GPUs.
  std::map<std::string, std::vector<gpu::Verdict>> table(const std::vector<gpu::Target>& some) const;
  size_t count(Severity severity) const;
  // Sentences: which GPUs it serves, and at what cost; how many findings there are.
  std::string summary() const;
  std::string tally() const;
};

// What a stack recorded in its image.
struct Declared {
  // By distribution or component: the processors that it is for.
  std::map<std::string, std::set<std::string>> gaps;
  std::map<std::string, std::set<std::string>> relax;  // by distribution
  std::set<std::string> provided;                      // distributions
  std::map<std::string, std::string> component_of;     // by the path of a file that a component installed

  static Declared read(const Inventory& inventory);
};

// What every rule reads, and where it writes.
struct Audit {
  const Inventory& inventory;
  Packages packages{inventory};
  Declared declared = Declared::read(inventory);
  std::optional<InheritedFiles> inherited;  // while a stack is built
  Report report;

  void add(std::string rule, Severity severity, const std::string& path, std::string message,
           std::string remedy);
};

void check_coverage(Audit& audit);
void check_linking(Audit& audit);
void check_python(Audit& audit);
void check_layers(Audit& audit);

// Its packages, sizes and GPU code, with no rule applied.
Report survey(const Inventory& inventory);
// Applies every rule. With an origin, faults in files of the base that the stack does not load are notes.
Report audit(const Inventory& inventory, const std::vector<gpu::Target>& gpus,
             const std::optional<StackOrigin>& origin = {});

}  // namespace slipway::audit
