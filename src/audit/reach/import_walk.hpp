#pragma once

// Follows the required imports (see python/imports.hpp) of Python modules through one search path, and
// records what they load.

#include <deque>
#include <map>
#include <set>
#include <string>

#include "audit/reach/module_finder.hpp"

namespace slipway::audit {

class ImportWalk {
 public:
  // `input` and `reach` must outlive this object. The walk adds to `reach`.
  ImportWalk(const ReachInput& input, PythonPath path, Reach& reach);

  const PythonPath& path() const { return path_; }

  // Follows `python -m MODULE`, `python SCRIPT` or `python -c CODE`.
  void run_command(const PythonRun& run);
  // Imports each top-level package of the site-packages directory.
  void import_packages_of(const RootPath& site);

  // Imports each package of the editable installs, and of PYTHONPATH.
  void import_source_packages();

  // The names of modules that the visited files of a top-level package import only optionally.
  std::set<std::string> optional_names_in(const std::string& top_level_name) const;

 private:
  // A file whose imports are still to be followed.
  struct Importer {
    RootPath file;
    std::string package;  // against which relative imports are resolved
    std::string top_level_name;
    std::string imports;
  };

  const PythonModule& import_module(const std::string& name, const RootPath& importer);
  void load(const std::string& name, const PythonModule& module, const RootPath& importer);
  void queue(const Importer& importer, const PythonCode& code);
  void open_library(const std::string& name, const RootPath& importer);
  void open_bundled_library(const std::string& name, const RootPath& importer);
  void read_unread_files();
  void follow_queue();
  void follow_import(const Importer& importer, const PythonImport& statement);
  void import_root(const std::string& name, int namespace_depth);
  void add_absence(Absence::Kind kind, const std::string& name, const RootPath& importer);

  const ReachInput& input_;
  PythonPath path_;
  Reach& reach_;
  ModuleFinder finder_;
  Cause cause_;

  std::map<std::string, PythonModule> modules_;  // by dotted name
  std::vector<Importer> unread_;                 // without their imports
  std::deque<Importer> queue_;
  std::vector<std::pair<Importer, std::string>> unresolved_;  // each with the top-level name that it lacks
  // These two are keyed by the name of a top-level package.
  std::map<std::string, std::string> optional_imports_;
  std::set<std::string> changers_of_search_path_;
  bool package_changes_search_path_ = false;
  bool application_changes_search_path_ =
      false;  // a file outside site-packages and the standard library does
};

}  // namespace slipway::audit
