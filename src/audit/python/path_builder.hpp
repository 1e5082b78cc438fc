#pragma once

// Puts together a Python search path, directory by directory, as the module `site` does.

#include <string>

#include "audit/python/search_path.hpp"

namespace slipway::audit {

// Each function ignores a directory that does not exist, or that has been added before.
class PathBuilder {
 public:
  // `inventory` must outlive this object.
  PathBuilder(const Inventory& inventory, std::string version);

  void add_standard_library(const RootPath& directory);
  void add_source_tree(const RootPath& directory);
  // Also reads the directory's .pth files.
  void add_site(const RootPath& site);
  void add_sites_of_prefix(const RootPath& prefix);

  void give_up_completeness() { path_.is_complete = false; }
  PythonPath finish() { return std::move(path_); }

 private:
  bool add(const RootPath& directory);
  void read_pth_file(const RootPath& file);
  void read_editable_finder(const RootPath& file);
  void note_if_absent(const RootPath& source, const RootPath& named_by);

  const Inventory& inventory_;
  PythonPath path_;
};

}  // namespace slipway::audit
