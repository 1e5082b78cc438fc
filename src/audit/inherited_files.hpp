#pragma once

// Tells which files of a base image go unused in an image that is built from a stack, which is a TOML file
// that names a base image and the software to add.
//
// A base image often has faults in files that the stack never loads. Such faults should not fail the stack's
// build, so the audit lowers their findings to notes.

#include <set>
#include <string>

#include "audit/packages.hpp"

namespace slipway::audit {

// What a stack's image was built from.
struct StackOrigin {
  size_t base_layers = 0;  // how many of the image's layers come from the base image
  // The Python distributions that the stack names. The base image may supply some of them.
  std::set<std::string> wanted;
};

// These files count as used by the stack:
//   - the files that its own layers add or change;
//   - the Python distributions that it names or installs, and all that those distributions require;
//   - its Python interpreter, and the programs that the image's entrypoint and command start;
//   - every library that any of the above loads.
class InheritedFiles {
 public:
  // `inventory` and `packages` must outlive this object.
  InheritedFiles(const Inventory& inventory, const Packages& packages, const StackOrigin& origin);

  // Whether this file or directory comes unchanged from the base image, and the stack does not use it.
  bool is_unused_base_path(const RootPath& path) const;
  // Whether the stack loads the library `name`. The name "rocBLAS" matches any file librocblas*.
  bool stack_loads_library(const std::string& name) const;

 private:
  bool is_changed_by_stack(const RootPath& path) const;
  bool is_in_used_distribution(const RootPath& path) const;
  void add_distributions_installed_by_stack();
  void add_required_distributions();
  void find_loaded_binaries();

  const Inventory& inventory_;
  const Packages& packages_;
  size_t base_layer_count_;
  std::set<std::string> used_distributions_;
  std::set<RootPath> loaded_binaries_;
};

}  // namespace slipway::audit
