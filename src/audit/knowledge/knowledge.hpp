#pragma once

// What the audit knows about well-known packages, drivers and licences. The knowledge is data: the TOML files
// in the directory knowledge/, which are compiled into the program. docs/knowledge.md describes their keys.

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/finding.hpp"
#include "base/version.hpp"
#include "gpu/target.hpp"

namespace re2 {
class RE2;
}

namespace slipway::audit {

// A shell pattern, in which "*" also matches a slash. The pattern must outlive this object.
class Glob {
 public:
  explicit Glob(const std::string& pattern);
  bool matches(const std::string& text) const;

 private:
  const std::string& pattern_;
  // Most texts differ from a pattern at either end, and comparing the ends is much faster than fnmatch().
  std::string_view start_;
  std::string_view end_;
};

using Globs = std::vector<std::string>;
bool matches_any(const Globs& globs, const std::string& text);

// Something that a package opens or runs only when it is used. Any one of the alternatives meets the need.
struct Need {
  std::string rule;
  Severity severity = Severity::Warning;
  std::string because;  // the message is "PACKAGE BECAUSE, and needs WHAT"
  std::string what;
  std::string remedy;

  // The conditions under which there is a need.
  std::optional<gpu::Vendor> for_gpus;
  std::string if_file;

  // The alternatives.
  std::vector<std::string> programs;
  Globs libraries;
  Globs files;
  std::vector<std::string> variables;
  std::vector<std::string> writable;
  bool user_name = false;
};

// Other packages that must have the version of this package.
struct Agreement {
  Globs packages;
  size_t parts = 0;  // how many components of the versions must be equal; 0 means all but the local label
  Version before;    // if set, later releases of this package need no agreement
};

// How to tell a Python module that was built for an earlier release of this package.
struct OldModules {
  Version since;  // the first release with which such a module fails
  std::string built_for;
  std::string contain;
  std::string lack;
  std::string remedy;
};

// A package that compiles its kernels at run time.
struct Jit {
  std::optional<gpu::Vendor> vendor;  // unset means both vendors
  // If set, this Python file in site-packages assigns the list of the supported GPUs to this variable.
  std::string gpus_file;
  std::string gpus_variable;
};

// A directory from which an AMD library loads separate files for each GPU.
struct KernelDirectoryLayout {
  std::string name;
  std::shared_ptr<const re2::RE2> pattern;  // captures the directory, and then a file's path within it
  std::shared_ptr<const re2::RE2> index;    // if set, the name of the files that list the kernels
  std::shared_ptr<const re2::RE2> tuning;   // if set, captures like `pattern`, for files that hold no code
  std::string variable;                     // names another directory
  bool required = false;                    // whether the library is of no use without the directory
};

// One file of knowledge/packages. It applies to Python distributions, or to shared libraries, by name.
struct PackageKnowledge {
  Globs packages;
  Globs libraries;

  Globs loads;  // for each pattern, the package's import loads one of the matching files
  std::vector<Need> needs;
  std::vector<Agreement> agreements;
  std::vector<OldModules> old_modules;
  std::optional<Jit> jit;
  std::optional<KernelDirectoryLayout> kernel_directory;
  bool has_kernels = false;
  std::string symbol_version;  // the start of the symbol version whose rest stands for {symbol_version}
  bool is_gpu_compiler = false;
  bool must_be_found_first = false;
  bool must_stay_unchanged = false;  // the licence bars changes
  Globs paths;                       // further files to which must_stay_unchanged applies
};

struct PtxRelease {
  Version cuda;
  Version driver;
};

// The tables of knowledge/drivers.toml.
struct DriverKnowledge {
  std::map<Version, Version> cuda;
  std::map<Version, PtxRelease> ptx;
  std::map<Version, Version> rocm;
  std::map<Version, Version> amdgpu;
};

struct Knowledge {
  std::vector<PackageKnowledge> packages;
  DriverKnowledge drivers;
  std::set<std::string> modules_without_files;
  // SPDX identifiers, by their lower-case spellings.
  std::map<std::string, std::string> licenses;
  std::set<std::string> license_exceptions;

  // Gathered from `packages`, for the readers of files.
  std::set<std::string> module_markers;
  std::set<std::string> gpu_list_files;

  std::vector<const PackageKnowledge*> about_package(const std::string& name) const;
  std::vector<const PackageKnowledge*> about_library(const std::string& file_name) const;
};

// Parses the built-in files at the first call. Thread-safe.
const Knowledge& knowledge();

}  // namespace slipway::audit
