#pragma once

// Tells which files of a base image go unused in an image that is built from a stack, which is a TOML file
// that names a base image and the software to add.
//
// A base image often has faults in files that the stack never loads. Such faults should not fail the stack's
// build, so the audit lowers their findings to notes. `audit --base` treats any image's own layers as a
// stack.

#include <set>
#include <string>

#include "audit/reach/reach.hpp"
#include "base/finding.hpp"

namespace slipway::audit {

// What an image was built from.
struct ImageOrigin {
  size_t base_layers = 0;  // how many of the image's layers come from the base image
  // The Python distributions that the stack names. The base image may supply some of them.
  std::set<std::string> wanted;
  std::optional<std::vector<Finding>> base_findings;  // set if the base image has been audited alone
};

// These files count as used by the stack:
//   - the files that its own layers add or change;
//   - the Python distributions that it names or installs, and all that those distributions require;
//   - its Python interpreter, and all that the image's command runs or imports;
//   - every library that any of the above loads.
class InheritedFiles {
 public:
  // What `input` refers to must outlive this object.
  InheritedFiles(const ReachInput& input, const Reach& reach, const ImageOrigin& origin);

  // Whether this file or directory comes unchanged from the base image, and the stack does not use it.
  bool is_unused_base_path(const RootPath& path) const;
  // Whether the stack loads the library `name`. The name "rocBLAS" matches any file librocblas*.
  bool stack_loads_library(const std::string& name) const;

 private:
  bool is_changed_by_stack(const RootPath& path) const;
  bool is_in_used_distribution(const RootPath& path) const;
  void add_distributions_installed_by_stack();
  void add_required_distributions();
  void add_files_of_command(const Reach& reach);
  void find_loaded_binaries(Loader& loader);

  const Inventory& inventory_;
  const Packages& packages_;
  size_t base_layer_count_;
  std::set<std::string> used_distributions_;
  std::set<RootPath> loaded_files_;
};

}  // namespace slipway::audit
